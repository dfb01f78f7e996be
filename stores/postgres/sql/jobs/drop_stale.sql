-- Deletes the jobs of a test queue that are older than ageMs and not running.
CREATE OR REPLACE FUNCTION idempotency_drop_stale(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM idempotency_lock_queue(in_queue);
  PERFORM idempotency_drop(in_queue, ARRAY(
    -- One part for each index, since no index has all of a queue's jobs.
    SELECT id FROM (
      SELECT * FROM idempotency_jobs WHERE state = 'ready'
      UNION ALL SELECT * FROM idempotency_jobs WHERE state = 'delayed'
      UNION ALL SELECT * FROM idempotency_jobs WHERE died_at IS NOT NULL
      UNION ALL SELECT * FROM idempotency_jobs WHERE in_lane AND state = 'blocked'
    ) AS idle
    WHERE queue = in_queue
      AND idempotency_ms(enqueued_at) + (request -> 'ageMs')::bigint <= idempotency_ms(now())
    LIMIT 2500
  ), 'erased');
  RETURN NULL;
END $$;
