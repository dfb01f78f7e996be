-- Finds a job for each query: by its ID, by its event ID, or as its group's newest, else the one that
-- died last there. Stops early once their payloads are as large as one job may be.
CREATE OR REPLACE FUNCTION idempotency_find(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  with_payloads CONSTANT boolean := request -> 'withPayloads';
  query record;
  job_id bigint;
  job idempotency_jobs;
  total_bytes bigint := 0;
  matches json[] := '{}';
BEGIN
  PERFORM idempotency_catch_up(in_queue, request);
  FOR query IN
    SELECT * FROM jsonb_to_recordset(request -> 'queries') AS asked (id bigint, event uuid, lane uuid)
  LOOP
    job_id := coalesce(
      (SELECT query.id FROM idempotency_queues WHERE queue = in_queue AND query.id <= last_id),
      (SELECT known.job FROM idempotency_events AS known
        WHERE digest = query.event AND queue = in_queue AND (
          (outlived OR expires_at <= now()) IS NOT TRUE
          OR (SELECT true FROM idempotency_jobs WHERE id = known.job AND queue = in_queue)
        )),
      (idempotency_lane_tail(in_queue, query.lane)).id,
      (SELECT id FROM idempotency_jobs
        WHERE lane = query.lane AND queue = in_queue AND state = 'dead'
        ORDER BY died_at DESC, id DESC LIMIT 1)
    );
    SELECT * INTO job FROM idempotency_jobs WHERE id = job_id AND queue = in_queue;
    matches := array_append(matches, json_build_object(
      'id', job_id, 'job', CASE WHEN FOUND THEN idempotency_describe_job(job, with_payloads) END
    ));
    total_bytes := total_bytes + coalesce(job.bytes, 0);
    EXIT WHEN with_payloads AND total_bytes >= (request -> 'maxJobBytes')::integer;
  END LOOP;
  RETURN to_json(matches);
END $$;
