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

-- When an event ID or a version expires. Its time is counted from the job's Run At, if that is later.
CREATE OR REPLACE FUNCTION idempotency_remembered_until(settings jsonb, run_at jsonb) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
  SELECT idempotency_in(settings -> 'keepMs')
    + (greatest(now(), CASE WHEN NOT settings @> '{"isTest": true}' THEN idempotency_at(run_at) END) - now())
$$;

CREATE OR REPLACE FUNCTION idempotency_count_duplicate(in_queue uuid, job_id bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  UPDATE idempotency_jobs SET duplicates = duplicates + 1 WHERE id = job_id AND queue = in_queue;
  IF NOT FOUND THEN
    UPDATE idempotency_history SET duplicates = duplicates + 1 WHERE id = job_id AND queue = in_queue;
  END IF;
END $$;

-- Lets a new job's alias find it, for as long as it is kept.
CREATE OR REPLACE FUNCTION idempotency_add_alias(in_queue uuid, new_job jsonb, new_id bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO idempotency_events (digest, queue, job, expires_at, outlived)
  VALUES ((new_job ->> 'alias')::uuid, in_queue, new_id, now() + interval '1 day', true)
  ON CONFLICT (digest, queue) DO UPDATE SET job = excluded.job;
END $$;
