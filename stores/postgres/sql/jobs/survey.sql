-- Says how many jobs could start, when that may change, and which wake-ups have been answered.
CREATE OR REPLACE FUNCTION idempotency_survey(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  -- First, so that the jobs of a wake-up that is seen as answered are never counted as startable.
  answered CONSTANT text[] := ARRAY(
    SELECT receipt FROM idempotency_receipts
    WHERE receipt = ANY (ARRAY(SELECT jsonb_array_elements_text(request -> 'wakeUps')))
  );
  capacity record;
  startable integer;
BEGIN
  PERFORM idempotency_catch_up(in_queue, request);
  capacity := idempotency_capacity(in_queue, request, (request -> 'most')::integer, now());
  SELECT count(*) INTO startable FROM idempotency_next_jobs(in_queue, request, capacity.starts, now());
  RETURN json_strip_nulls(json_build_object(
    'freeSlots', capacity.free_slots, 'startable', startable, 'answered', answered,
    'hasWaiting', EXISTS (SELECT FROM idempotency_jobs WHERE queue = in_queue AND state = 'delayed' AND waits_for IS NOT NULL),
    'lastDiedAt', idempotency_ms((SELECT max(died_at) FROM idempotency_jobs WHERE queue = in_queue)),
    'changesInMs', idempotency_ms(least(
      (SELECT min(due_at) FROM idempotency_jobs WHERE queue = in_queue AND state = 'delayed'),
      (SELECT min(expires_at) FROM idempotency_runs WHERE queue = in_queue AND NOT suspended),
      (SELECT min(expires_at) FROM idempotency_runs WHERE queue = in_queue AND suspended),
      (SELECT held_until FROM idempotency_queues WHERE queue = in_queue AND held_until > now()),
      (SELECT min(expires_at) FROM idempotency_starts WHERE queue = in_queue AND expires_at > now()),
      (SELECT min(blocked_until) FROM idempotency_tenants WHERE queue = in_queue AND blocked_until < 'infinity')
    )) - idempotency_ms(now())
  ));
END $$;
