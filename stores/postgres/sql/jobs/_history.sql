-- The jobs that have left their queue. Whoever changes them holds the queue's lock.

-- The moment before which a finished job has expired, whether it has been deleted yet or not.
CREATE OR REPLACE FUNCTION idempotency_history_from(in_queue uuid) RETURNS timestamptz
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (SELECT idempotency_ago(history -> 'keepMs') FROM idempotency_queues WHERE queue = in_queue);
END $$;

CREATE OR REPLACE FUNCTION idempotency_finished_job(in_queue uuid, job_id bigint)
RETURNS idempotency_history LANGUAGE plpgsql STABLE AS $$
DECLARE
  job idempotency_history;
BEGIN
  SELECT * INTO job FROM idempotency_history WHERE id = job_id AND queue = in_queue;
  RETURN CASE WHEN job.finished_at > idempotency_history_from(in_queue) THEN job END;
END $$;

-- Returns the IDs that were there.
CREATE OR REPLACE FUNCTION idempotency_delete_finished(in_queue uuid, ids bigint[]) RETURNS bigint[]
LANGUAGE plpgsql AS $$
DECLARE
  deleted bigint[];
  freed bigint;
BEGIN
  WITH gone AS (DELETE FROM idempotency_history WHERE id = ANY (ids) AND queue = in_queue RETURNING id, bytes)
  SELECT array_agg(id), sum(bytes) INTO deleted, freed FROM gone;
  UPDATE idempotency_queues SET kept = kept - cardinality(deleted), kept_bytes = kept_bytes - freed
  WHERE queue = in_queue AND deleted IS NOT NULL;
  RETURN coalesce(deleted, '{}');
END $$;

-- Deletes up to that many of the oldest finished jobs that pass a limit. Returns whether there may be more.
CREATE OR REPLACE FUNCTION idempotency_trim_history(own idempotency_queues, most integer) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
  expired_until CONSTANT timestamptz := idempotency_ago(own.history -> 'keepMs');
  jobs_over bigint := own.kept - (own.history -> 'mostJobs')::bigint;
  bytes_over bigint := own.kept_bytes - (own.history -> 'mostBytes')::bigint;
  oldest record;
  ids bigint[] := '{}';
BEGIN
  FOR oldest IN
    SELECT id, finished_at, bytes FROM idempotency_history
    WHERE queue = own.queue AND finished_at IS NOT NULL ORDER BY finished_at, id LIMIT most
  LOOP
    EXIT WHEN jobs_over <= 0 AND bytes_over <= 0 AND oldest.finished_at > expired_until;
    ids := array_append(ids, oldest.id);
    jobs_over := jobs_over - 1;
    bytes_over := bytes_over - oldest.bytes;
  END LOOP;
  IF ids <> '{}' THEN
    PERFORM idempotency_delete_finished(own.queue, ids);
  END IF;
  RETURN cardinality(ids) = most;
END $$;

-- A finished job as it is sent to the caller.
CREATE OR REPLACE FUNCTION idempotency_describe_finished(stored idempotency_history, with_payloads boolean)
RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN json_build_object(
    'id', stored.id, 'state', stored.state, 'rule', stored.rule, 'labels', stored.labels,
    'priority', stored.priority, 'attempts', stored.attempts, 'reason', stored.reason,
    'enqueuedAt', idempotency_ms(stored.enqueued_at), 'dueAt', idempotency_ms(stored.enqueued_at),
    'message', stored.message, 'executions', stored.executions,
    'payloads', CASE WHEN with_payloads THEN stored.payloads END,
    'story', json_strip_nulls(json_build_object(
      'lane', stored.lane, 'startedAt', idempotency_ms(stored.started_at), 'log', stored.log,
      'duplicates', stored.duplicates, 'merged', stored.merged, 'successor', stored.successor,
      'finishedAt', idempotency_ms(stored.finished_at), 'lacksPayload', stored.payloads IS NULL
    ))
  );
END $$;
