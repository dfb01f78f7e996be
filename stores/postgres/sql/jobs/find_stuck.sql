-- Looks at the `most` blocked jobs that have been due longest, and at the `most` delayed jobs that are due next.
-- Gives the first group whose first job is dead, delayed or suspended, and the failing job with the most attempts.
CREATE OR REPLACE FUNCTION idempotency_find_stuck(in_queue uuid, request jsonb) RETURNS json
-- Without statistics, a plan could read and sort a whole list.
LANGUAGE plpgsql SET enable_bitmapscan = off SET enable_seqscan = off AS $$
DECLARE
  most CONSTANT integer := request -> 'most';
  blocked record;
  head idempotency_jobs;
  seen uuid[] := '{}';
  blocked_since timestamptz;
  stuck_head idempotency_jobs;
  stuck_since timestamptz;
  stuck_count integer := 0;
  failing bigint[];
BEGIN
  FOR blocked IN
    SELECT lane, due_at FROM idempotency_jobs WHERE queue = in_queue AND state = 'blocked' AND due_at <= now()
    ORDER BY due_at, id LIMIT most
  LOOP
    CONTINUE WHEN blocked.lane = ANY (seen);
    seen := seen || blocked.lane;
    blocked_since := coalesce(blocked_since, blocked.due_at);
    SELECT * INTO head FROM idempotency_jobs
    WHERE queue = in_queue AND lane = blocked.lane AND in_lane ORDER BY place LIMIT 1;
    CONTINUE WHEN (head.state IN ('dead', 'delayed')
      OR EXISTS (SELECT FROM idempotency_runs WHERE queue = in_queue AND id = head.run AND suspended)) IS NOT TRUE;
    stuck_count := stuck_count + 1;
    IF stuck_since IS NULL THEN
      stuck_head := head;
      stuck_since := blocked.due_at;
    END IF;
  END LOOP;

  failing := ARRAY(
    SELECT id FROM (
      SELECT id, attempts, log FROM idempotency_jobs WHERE queue = in_queue AND state = 'delayed'
      ORDER BY due_at, id LIMIT most
    ) AS delayed
    WHERE attempts > 0 AND log[cardinality(log)]::json ->> 'reason' IS NOT NULL ORDER BY attempts DESC, id
  );

  RETURN json_strip_nulls(json_build_object(
    'blockedSince', idempotency_ms(blocked_since),
    'groups', CASE WHEN stuck_count > 0 THEN json_build_object(
      'count', stuck_count, 'since', idempotency_ms(stuck_since), 'job', idempotency_describe_job(stuck_head, false),
      'behind', (SELECT count(*) - 1 FROM idempotency_jobs WHERE queue = in_queue AND lane = stuck_head.lane AND in_lane)
    ) END,
    'failing', (
      SELECT json_build_object('count', cardinality(failing), 'job', idempotency_describe_job(job, false))
      FROM idempotency_jobs AS job WHERE id = failing[1] AND queue = in_queue
    )
  ));
END $$;
