-- Counts a queue's jobs. "waiting" is those that are ready, or behind another job of their group.
-- "running" includes those that are suspended.
CREATE OR REPLACE FUNCTION idempotency_count(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM idempotency_catch_up(in_queue, request);
  RETURN json_strip_nulls(json_build_object(
    'waiting', (SELECT count(*) FROM idempotency_jobs WHERE queue = in_queue AND state = 'ready')
      + (SELECT count(*) FROM idempotency_jobs WHERE queue = in_queue AND in_lane AND state = 'blocked'),
    'delayed', (SELECT count(*) FROM idempotency_jobs WHERE queue = in_queue AND state = 'delayed'),
    'running', (SELECT count(*) FROM idempotency_jobs WHERE queue = in_queue AND run IS NOT NULL),
    'suspended', (
      SELECT coalesce(sum((SELECT count(*) FROM idempotency_jobs WHERE run = parked.id)), 0)
      FROM idempotency_runs AS parked WHERE queue = in_queue AND suspended
    ),
    'dead', (SELECT count(*) FROM idempotency_jobs WHERE queue = in_queue AND died_at IS NOT NULL),
    -- The earliest that a ready job came due, among the first of each priority.
    'waitingSince', (
      WITH RECURSIVE firsts (priority, due_at) AS (
        SELECT 2147483647, NULL::timestamptz
        UNION ALL
        SELECT below.* FROM firsts, LATERAL (
          SELECT priority, due_at FROM idempotency_jobs
          WHERE queue = in_queue AND state = 'ready' AND priority < firsts.priority
          ORDER BY priority DESC, place LIMIT 1
        ) AS below
      )
      SELECT idempotency_ms(min(due_at)) FROM firsts
    ),
    'deadSince', (
      SELECT idempotency_ms(min(died_at)) FROM idempotency_jobs
      WHERE queue = in_queue AND died_at IS NOT NULL
    ),
    'paused', EXISTS (SELECT FROM idempotency_queues WHERE queue = in_queue AND paused),
    'heldUntil', (
      SELECT idempotency_ms(held_until) FROM idempotency_queues
      WHERE queue = in_queue AND held_until > now()
    )
  ));
END $$;
