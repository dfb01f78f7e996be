-- How one job moves. The caller holds the queue's lock.

CREATE OR REPLACE FUNCTION idempotency_waiting_state(due_at timestamptz) RETURNS text
LANGUAGE sql STABLE AS $$
  SELECT CASE WHEN due_at <= now() THEN 'ready' ELSE 'delayed' END
$$;

CREATE OR REPLACE FUNCTION idempotency_lane_tail(in_queue uuid, in_lane_id uuid)
RETURNS idempotency_jobs LANGUAGE plpgsql AS $$
DECLARE
  tail idempotency_jobs;
BEGIN
  SELECT * INTO tail FROM idempotency_jobs
  WHERE queue = in_queue AND lane = in_lane_id AND in_lane ORDER BY place DESC LIMIT 1;
  RETURN tail;
END $$;

-- Lets the first job of a group go, if it was waiting for its turn.
CREATE OR REPLACE FUNCTION idempotency_advance(in_queue uuid, in_lane_id uuid) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  head record;
BEGIN
  SELECT id, state INTO head FROM idempotency_jobs
  WHERE queue = in_queue AND lane = in_lane_id AND in_lane ORDER BY place LIMIT 1;
  IF head.state = 'blocked' THEN
    UPDATE idempotency_jobs SET state = idempotency_waiting_state(due_at)
    WHERE id = head.id AND queue = in_queue;
  END IF;
END $$;

CREATE OR REPLACE FUNCTION idempotency_drop(in_queue uuid, ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  lanes uuid[];
  checkpointed bigint[];
BEGIN
  DELETE FROM idempotency_parts WHERE job = ANY (ids) AND queue = in_queue;
  WITH dropped AS (
    DELETE FROM idempotency_jobs WHERE id = ANY (ids) AND queue = in_queue
    RETURNING id, lane, in_lane, checkpoint_parts
  )
  SELECT array_agg(DISTINCT lane) FILTER (WHERE in_lane), array_agg(id) FILTER (WHERE checkpoint_parts > 0)
  INTO lanes, checkpointed FROM dropped;
  IF checkpointed IS NOT NULL THEN
    DELETE FROM idempotency_checkpoint_parts WHERE job = ANY (checkpointed) AND queue = in_queue;
  END IF;
  PERFORM idempotency_advance(in_queue, lane) FROM unnest(lanes) AS lane;
END $$;

-- Ends an attempt that did not finish its job. The settlement's outcome is failed, dead or later.
CREATE OR REPLACE FUNCTION idempotency_retire(
  job idempotency_jobs, policy jsonb, settlement jsonb, jitter float8
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  outcome CONSTANT text := settlement ->> 'outcome';
  crashed CONSTANT boolean := settlement ->> 'reason' = 'crashed';
  attempts_left CONSTANT integer := (policy -> 'maxAttempts')::integer - job.attempts;
  tail idempotency_jobs;
  due timestamptz;
BEGIN
  IF job.rule = 'replace' THEN
    tail := idempotency_lane_tail(job.queue, job.lane);
  END IF;

  IF job.finished OR (tail.rule = 'replace' AND tail.id <> job.id) THEN
    PERFORM idempotency_drop(job.queue, ARRAY[job.id]);
  ELSIF outcome = 'later' THEN
    due := idempotency_in(settlement -> 'delayMs');
    UPDATE idempotency_jobs SET
      state = idempotency_waiting_state(due), due_at = due, run = NULL, attempts = attempts - 1
    WHERE id = job.id AND queue = job.queue;
  ELSIF outcome = 'dead' OR attempts_left <= 0
    OR (crashed AND NOT (policy -> 'retryCrashed')::boolean)
  THEN
    IF job.rule = 'replace' THEN
      DELETE FROM idempotency_jobs
      WHERE lane = job.lane AND queue = job.queue AND state = 'dead' AND rule = 'replace';
    END IF;
    UPDATE idempotency_jobs SET
      state = 'dead', died_at = idempotency_now(), run = NULL, in_lane = in_lane AND blocks_lane,
      reason = settlement ->> 'reason', message = settlement ->> 'message'
    WHERE id = job.id AND queue = job.queue;
    PERFORM idempotency_advance(job.queue, job.lane);
  ELSE
    -- Between half and all of the backoff. The golden ratio spreads the jobs of one batch evenly.
    due := now() + interval '1 millisecond' * floor(
      least((policy -> 'backoffMs')::float8 * 2 ^ (job.attempts - 1), (policy -> 'maxBackoffMs')::float8)
      * (1 + mod((jitter + job.id * 0.618)::numeric, 1)) / 2
    );
    UPDATE idempotency_jobs SET
      state = idempotency_waiting_state(due), due_at = due, run = NULL,
      -- So that no job dies of a neighbour's fault.
      solo = crashed OR attempts_left = 1,
      reason = settlement ->> 'reason', message = settlement ->> 'message'
    WHERE id = job.id AND queue = job.queue;
  END IF;
END $$;

-- A job as it is sent to the caller. Its result has no subquery, which would start an executor for each job.
CREATE OR REPLACE FUNCTION idempotency_describe_job(
  stored idempotency_jobs, with_payloads boolean, is_suspended boolean
) RETURNS json LANGUAGE plpgsql STABLE AS $$
DECLARE
  payloads text[] := CASE WHEN with_payloads THEN ARRAY[stored.payload] END;
BEGIN
  IF with_payloads AND stored.rule = 'collect' THEN
    payloads := payloads || ARRAY(
      SELECT payload FROM idempotency_parts
      WHERE job = stored.id AND queue = stored.queue ORDER BY arrival
    );
  END IF;
  RETURN json_build_object(
    'id', stored.id, 'place', stored.place, 'state', stored.state, 'rule', stored.rule,
    'labels', stored.labels, 'priority', stored.priority, 'attempts', stored.attempts,
    'enqueuedAt', idempotency_ms(stored.enqueued_at), 'dueAt', idempotency_ms(stored.due_at),
    'diedAt', idempotency_ms(stored.died_at), 'reason', stored.reason, 'message', stored.message,
    'executions', stored.executions, 'payloads', payloads,
    'checkpointParts', stored.checkpoint_parts, 'progress', stored.progress, 'suspended', is_suspended
  );
END $$;

CREATE OR REPLACE FUNCTION idempotency_describe_job(stored idempotency_jobs, with_payloads boolean)
RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN idempotency_describe_job(stored, with_payloads, (
    SELECT suspended FROM idempotency_runs WHERE queue = stored.queue AND id = stored.run
  ));
END $$;
