-- Deletes up to that many expired event IDs. One whose job is still there, or in the history, is looked at again in a day.
CREATE OR REPLACE FUNCTION idempotency_sweep_events(most integer) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  expired CONSTANT tid[] := ARRAY(
    SELECT ctid FROM idempotency_events WHERE expires_at <= now()
    ORDER BY expires_at LIMIT most FOR UPDATE SKIP LOCKED
  );
BEGIN
  DELETE FROM idempotency_events AS event WHERE ctid = ANY (expired)
    AND (SELECT id FROM idempotency_jobs WHERE id = event.job AND queue = event.queue) IS NULL
    AND (SELECT id FROM idempotency_history WHERE id = event.job AND queue = event.queue) IS NULL;
  UPDATE idempotency_events SET outlived = true, expires_at = now() + interval '1 day'
  WHERE ctid = ANY (expired);
END $$;
