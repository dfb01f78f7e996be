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
      SELECT coalesce(sum((SELECT count(*) FROM idempotency_jobs WHERE run = lease.id)), 0)
      FROM idempotency_runs AS lease WHERE queue = in_queue AND suspended
    ),
    'dead', (SELECT count(*) FROM idempotency_jobs WHERE queue = in_queue AND died_at IS NOT NULL),
    -- The earliest that a ready job came due, among the first of each tenant and priority.
    'waitingSince', (
      WITH RECURSIVE firsts (tenant, rank, due_at) AS (
        SELECT idempotency_no_tenant(), -2147483647, NULL::timestamptz
        UNION ALL
        SELECT following.* FROM firsts, LATERAL (
          SELECT tenant, -priority, due_at FROM idempotency_jobs
          WHERE queue = in_queue AND state = 'ready' AND (tenant, -priority, place) > (firsts.tenant, firsts.rank + 1, 0)
          ORDER BY tenant, -priority, place LIMIT 1
        ) AS following
      )
      SELECT idempotency_ms(min(due_at)) FROM firsts
    ),
    'deadSince', (
      SELECT idempotency_ms(min(died_at)) FROM idempotency_jobs
      WHERE queue = in_queue AND died_at IS NOT NULL
    ),
    'inInbox', (SELECT nullif(count(*), 0) FROM idempotency_inbox WHERE queue = in_queue),
    'inboxSince', (SELECT idempotency_ms(min(received_at)) FROM idempotency_inbox WHERE queue = in_queue),
    'paused', EXISTS (SELECT FROM idempotency_queues WHERE queue = in_queue AND paused),
    'heldUntil', (
      SELECT idempotency_ms(held_until) FROM idempotency_queues
      WHERE queue = in_queue AND held_until > now()
    ),
    'heldTenants', ARRAY(
      SELECT json_build_object('name', name, 'until', idempotency_ms(nullif(blocked_until, 'infinity')))
      FROM idempotency_tenants WHERE queue = in_queue AND blocked_until > now() AND name IS NOT NULL
    )
  ));
END $$;
