-- Applies a group's rule to one new job, which has the ID new_id. Returns the outcome and the job
-- that stands for it, or null if it was simply added.
CREATE OR REPLACE FUNCTION idempotency_join_lane(
  in_queue uuid, new_id bigint, new_job jsonb, settings jsonb
) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  new_rule CONSTANT text := settings ->> 'rule';
  debounce CONSTANT jsonb := settings -> 'debounce';
  new_lane CONSTANT uuid := new_job ->> 'group';
  new_bytes CONSTANT integer := new_job -> 'bytes';
  tail CONSTANT idempotency_jobs := idempotency_lane_tail(in_queue, new_lane);
  replaces CONSTANT boolean := coalesce(tail.rule = new_rule AND CASE
    WHEN new_rule = 'replace' THEN tail.state <> 'running'
    -- Dropping it would run an outdated item, or at an outdated time.
    WHEN new_rule IN ('untilFinished', 'untilStarted')
      THEN tail.is_open AND ((new_job -> 'isNewer')::boolean OR idempotency_reschedules(new_job, tail))
  END, false);
  collects boolean := coalesce(new_rule = 'collect' AND tail.rule = 'collect' AND tail.is_open, false);
  first_at timestamptz := now();
  arrival integer := 1;
  is_full boolean := false;
  due timestamptz := now();
  replaced_dead boolean := false;
BEGIN
  IF tail.id > (new_job -> 'replays')::bigint THEN
    RETURN json_build_object('outcome', 'stale', 'jobId', tail.id);
  END IF;
  IF tail.rule <> 'replay' AND NOT replaces
    AND ((new_rule = 'untilFinished' AND tail.state <> 'dead') OR (new_rule = 'untilStarted' AND tail.is_open))
  THEN
    UPDATE idempotency_jobs SET duplicates = duplicates + 1, merged = CASE WHEN new_job ? 'event'
      THEN idempotency_append(merged, new_job ->> 'labels', 100) ELSE merged
    END
    WHERE id = tail.id AND queue = in_queue;
    RETURN json_build_object('outcome', 'pending', 'jobId', tail.id);
  END IF;

  IF collects AND tail.bytes + new_bytes > (settings -> 'maxJobBytes')::integer THEN
    collects := false;
    UPDATE idempotency_jobs
    SET is_open = false, due_at = now(), state = CASE state WHEN 'blocked' THEN state ELSE 'ready' END
    WHERE id = tail.id AND queue = in_queue;
  END IF;

  IF (collects OR replaces) AND tail.is_open THEN
    first_at := tail.enqueued_at;
    arrival := tail.arrivals + 1;
  END IF;
  IF debounce IS NOT NULL THEN
    is_full := arrival >= (debounce -> 'maxCount')::integer;
    IF NOT is_full THEN
      due := least(
        idempotency_in(debounce -> 'quietMs'),
        first_at + (idempotency_in(debounce -> 'maxWaitMs') - now())
      );
    END IF;
  END IF;
  due := greatest(due + (idempotency_in(new_job -> 'delayMs') - now()), idempotency_at(new_job -> 'runAt'));

  IF collects THEN
    INSERT INTO idempotency_parts VALUES (tail.id, in_queue, arrival, new_job ->> 'payload');
    UPDATE idempotency_jobs SET
      arrivals = arrival, bytes = bytes + new_bytes, is_open = NOT is_full, due_at = due,
      merged = idempotency_append(merged, new_job ->> 'labels', 100),
      priority = greatest(priority, (new_job -> 'priority')::integer),
      state = CASE state WHEN 'blocked' THEN state ELSE idempotency_waiting_state(due) END
    WHERE id = tail.id AND queue = in_queue;
    RETURN json_build_object('outcome', 'collected', 'jobId', tail.id);
  END IF;

  IF new_rule = 'replace' THEN
    replaced_dead := idempotency_drop_replaceable(in_queue, new_lane, new_id);
  END IF;
  IF replaces THEN
    PERFORM idempotency_drop(in_queue, ARRAY[tail.id], 'replaced', new_id);
  END IF;

  INSERT INTO idempotency_jobs (
    id, queue, lane, in_lane, blocks_lane, rule, enqueued_at, due_at, arrivals, is_open,
    priority, bytes, labels, payload, merged, tenant, place, state
  ) VALUES (
    new_id, in_queue, new_lane, true, (settings -> 'blocksGroup')::boolean, new_rule, first_at, due,
    arrival, NOT (is_full AND new_rule = 'collect'),
    (new_job -> 'priority')::integer, new_bytes, new_job ->> 'labels', new_job ->> 'payload',
    CASE WHEN replaces THEN idempotency_append(tail.merged, tail.labels, 100) END,
    coalesce((new_job ->> 'tenant')::uuid, idempotency_no_tenant()),
    -- It inherits the place, or a busy group would never reach the front of the queue.
    CASE WHEN replaces THEN tail.place ELSE new_id END,
    CASE WHEN tail.id IS NULL OR (replaces AND tail.state <> 'blocked')
      THEN idempotency_waiting_state(due) ELSE 'blocked'
    END
  );
  IF new_job ? 'alias' THEN
    PERFORM idempotency_add_alias(in_queue, new_job, new_id);
  END IF;
  RETURN CASE WHEN replaces OR replaced_dead
    THEN json_build_object('outcome', 'replaced', 'jobId', new_id)
  END;
END $$;
