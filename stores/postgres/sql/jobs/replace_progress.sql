-- Replaces the progress of a dead job, if it is still what the caller read. Returns whether the job
-- now has the new one.
CREATE OR REPLACE FUNCTION idempotency_replace_progress(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  job_id CONSTANT bigint := request -> 'id';
BEGIN
  UPDATE idempotency_jobs SET progress = request ->> 'progress'
  WHERE id = job_id AND queue = in_queue AND state = 'dead'
    AND (progress IS NOT DISTINCT FROM request ->> 'before' OR progress = request ->> 'progress');
  RETURN to_json(FOUND);
END $$;
