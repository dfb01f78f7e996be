-- Finds a job for each query: by ID, or by a digest, as an event ID or else as a lane's newest job.
CREATE OR REPLACE FUNCTION idempotency_find(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  query jsonb;
  asked_digest uuid;
  job_id bigint;
  matches json[] := '{}';
BEGIN
  PERFORM idempotency_catch_up(in_queue, request);
  FOR query IN SELECT jsonb_array_elements(request -> 'queries') LOOP
    asked_digest := query ->> 'digest';
    job_id := coalesce(
      (SELECT (query -> 'id')::bigint FROM idempotency_queues
        WHERE queue = in_queue AND (query -> 'id')::bigint <= last_id),
      (SELECT job FROM idempotency_events
        WHERE digest = asked_digest AND queue = in_queue AND (expires_at <= now()) IS NOT TRUE),
      (idempotency_lane_tail(in_queue, asked_digest)).id,
      (SELECT id FROM idempotency_jobs
        WHERE lane = asked_digest AND queue = in_queue AND state = 'dead' AND rule = 'replace')
    );
    matches := array_append(matches, json_build_object('id', job_id, 'job', (
      SELECT idempotency_describe_job(job) FROM idempotency_jobs AS job
      WHERE id = job_id AND queue = in_queue
    )));
  END LOOP;
  RETURN to_json(matches);
END $$;
