-- Returns the jobs of a group that died last, newest first.
CREATE OR REPLACE FUNCTION idempotency_list_dead_in_group(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  own_lane CONSTANT uuid := request ->> 'lane';
BEGIN
  RETURN to_json(ARRAY(
    SELECT idempotency_describe_job(job, false) FROM idempotency_jobs AS job
    WHERE lane = own_lane AND queue = in_queue AND state = 'dead'
    ORDER BY died_at DESC, id DESC LIMIT (request -> 'limit')::integer
  ));
END $$;
