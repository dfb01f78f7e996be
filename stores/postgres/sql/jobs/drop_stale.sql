-- Deletes the jobs of a test queue that are older than ageMs and not running.
CREATE OR REPLACE FUNCTION idempotency_drop_stale(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM idempotency_lock_queue(in_queue);
  PERFORM idempotency_drop(in_queue, ARRAY(
    SELECT id FROM idempotency_jobs
    WHERE queue = in_queue AND run IS NULL
      -- Spelled as the indexes are.
      AND (state = 'ready' OR state = 'delayed' OR died_at IS NOT NULL OR in_lane)
      AND idempotency_ms(enqueued_at) + (request -> 'ageMs')::bigint <= idempotency_ms(now())
    LIMIT 2500
  ));
  RETURN NULL;
END $$;
