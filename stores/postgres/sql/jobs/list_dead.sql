-- Returns the next dead jobs by ID, stopping early once they are as large as one job may be.
CREATE OR REPLACE FUNCTION idempotency_list_dead(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM idempotency_catch_up(in_queue, request);
  RETURN to_json(ARRAY(
    SELECT idempotency_describe_job(job) FROM (
      SELECT job, id, sum(bytes) OVER (ORDER BY id) - bytes AS bytes_before
      FROM idempotency_jobs AS job
      WHERE queue = in_queue AND died_at IS NOT NULL AND id > (request -> 'afterId')::bigint
      ORDER BY id LIMIT (request -> 'limit')::integer
    ) AS page
    WHERE bytes_before < (request -> 'maxJobBytes')::integer ORDER BY id
  ));
END $$;
