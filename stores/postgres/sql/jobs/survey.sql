-- Says how many jobs could start, when that may change, and which wake-ups have been answered.
CREATE OR REPLACE FUNCTION idempotency_survey(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  capacity record;
BEGIN
  PERFORM idempotency_catch_up(in_queue, request);
  capacity := idempotency_capacity(in_queue, request, (request -> 'most')::integer, now());
  -- One statement, so that a wake-up is seen as answered only together with what it took.
  RETURN json_build_object(
    'freeSlots', capacity.free_slots,
    'startable', (
      SELECT count(*) FROM (
        SELECT FROM idempotency_jobs WHERE queue = in_queue AND state = 'ready'
        ORDER BY priority DESC, place LIMIT capacity.starts
      ) AS ready
    ),
    'answered', ARRAY(
      SELECT receipt FROM idempotency_receipts
      WHERE receipt = ANY (ARRAY(SELECT jsonb_array_elements_text(request -> 'wakeUps')))
    ),
    'changesInMs', idempotency_ms(least(
      (SELECT min(due_at) FROM idempotency_jobs WHERE queue = in_queue AND state = 'delayed'),
      (SELECT min(expires_at) FROM idempotency_runs WHERE queue = in_queue AND NOT suspended),
      (SELECT min(expires_at) FROM idempotency_runs WHERE queue = in_queue AND suspended),
      (SELECT held_until FROM idempotency_queues WHERE queue = in_queue AND held_until > now()),
      (SELECT min(expires_at) FROM idempotency_starts WHERE queue = in_queue AND expires_at > now())
    )) - idempotency_ms(now())
  );
END $$;
