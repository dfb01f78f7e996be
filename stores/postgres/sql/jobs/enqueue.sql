-- Stores new jobs. The one at position n, from 1, gets the ID base + n. Returns that base, and by
-- position the outcomes of all that were not simply added. One with a "fault" has no group, and is dead.
-- With moreEvents there is one job, which is stored only if none of its event IDs is known.
-- With fromInbox those requests are deleted in the same step. If any is gone, nothing changes.
CREATE OR REPLACE FUNCTION idempotency_enqueue(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  new_jobs jsonb := request -> 'jobs';
  settings CONSTANT jsonb := request - 'jobs' - 'moreEvents' - 'fromInbox';
  earlier CONSTANT json := idempotency_lock_and_recall(in_queue, request);
  reply json;
  base bigint;
  -- The positions of the new jobs whose event IDs were known, and of the others that have a group.
  seen bigint[];
  grouped bigint[];
  faulty bigint;
  skipped bigint;
  known bigint;
  at bigint;
  new_job jsonb;
  placed json;
  moved boolean;
  positions bigint[] := '{}';
  outcomes json[] := '{}';
BEGIN
  IF earlier IS NOT NULL THEN
    RETURN earlier;
  END IF;
  IF request ? 'fromInbox' THEN
    IF NOT idempotency_take_from_inbox(in_queue, request -> 'fromInbox') THEN
      RETURN '{"isGone": true}';
    END IF;
  END IF;
  IF request ? 'moreEvents' THEN
    placed := idempotency_seen_among(in_queue, jsonb_build_array((new_jobs -> 0) - 'payload') || (request -> 'moreEvents'));
    IF placed IS NOT NULL THEN
      RETURN idempotency_keep_receipt(request ->> 'receipt', json_build_object('base', 0, 'others', json_build_object('1', placed)));
    END IF;
  END IF;
  base := idempotency_reserve_ids(in_queue, jsonb_array_length(new_jobs));
  IF new_jobs @? '$[*].ownEvent' THEN
    new_jobs := idempotency_with_own_events(in_queue, new_jobs);
  END IF;

  WITH asked AS (
    SELECT *, greatest(idempotency_in("delayMs"), idempotency_at("runAt")) AS due
    FROM ROWS FROM (jsonb_to_recordset(new_jobs) AS (
      event uuid, "group" uuid, tenant uuid, labels text, payload text, bytes integer, priority integer,
      "delayMs" jsonb, "runAt" jsonb, fault text, "ownEvent" uuid, "sharedEvent" uuid
    )) WITH ORDINALITY
  ), remembered AS (
    INSERT INTO idempotency_events AS existing (digest, queue, job, tenant, expires_at)
    SELECT DISTINCT ON (event) event, in_queue, base + ordinality, tenant, idempotency_remembered_until(settings, "runAt")
    FROM asked WHERE event IS NOT NULL ORDER BY event, ordinality
    ON CONFLICT (digest, queue) DO UPDATE
    SET job = excluded.job, tenant = excluded.tenant, expires_at = excluded.expires_at, outlived = false
    WHERE existing.expires_at <= now() OR existing.outlived
    RETURNING job
  ), judged AS (
    SELECT *, event IS NULL OR base + ordinality IN (SELECT job FROM remembered) AS is_new FROM asked
  ), shared AS (
    INSERT INTO idempotency_events (digest, queue, job, expires_at)
    SELECT DISTINCT ON ("sharedEvent") "sharedEvent", in_queue, 0, idempotency_remembered_until(settings, "runAt")
    FROM judged WHERE is_new AND event = "ownEvent" ORDER BY "sharedEvent", ordinality DESC
    ON CONFLICT (digest, queue) DO UPDATE SET expires_at = excluded.expires_at
  ), added AS (
    INSERT INTO idempotency_jobs (
      id, queue, place, in_lane, blocks_lane, rule, enqueued_at, due_at, state,
      tenant, priority, bytes, labels, payload, died_at, reason, message
    )
    SELECT
      base + ordinality, in_queue, base + ordinality, false, false, 'append', now(), due,
      CASE WHEN fault IS NULL THEN idempotency_waiting_state(due) ELSE 'dead' END,
      coalesce(tenant, idempotency_no_tenant()), priority, bytes, labels, payload, CASE WHEN fault IS NOT NULL THEN idempotency_now() END,
      CASE WHEN fault IS NOT NULL THEN 'invalid_event' END, fault
    FROM judged WHERE is_new AND "group" IS NULL
  )
  SELECT
    coalesce(array_agg(ordinality) FILTER (WHERE NOT is_new), '{}'),
    coalesce(array_agg(ordinality ORDER BY ordinality) FILTER (WHERE is_new AND "group" IS NOT NULL), '{}'),
    count(fault) FILTER (WHERE is_new), count(*) FILTER (WHERE NOT is_new)
  INTO seen, grouped, faulty, skipped FROM judged;

  -- Of the jobs without a group, only replays have an alias.
  IF settings ->> 'rule' = 'replay' THEN
    PERFORM idempotency_add_alias(in_queue, value, base + ordinality) FROM jsonb_array_elements(new_jobs) WITH ORDINALITY
    WHERE value ? 'alias' AND NOT ordinality = ANY (seen || grouped);
  END IF;

  FOREACH at IN ARRAY grouped LOOP
    new_job := new_jobs -> (at::integer - 1);
    IF new_job ? 'formerGroup'
      AND strpos((idempotency_lane_tail(in_queue, (new_job ->> 'formerGroup')::uuid)).labels, new_job ->> 'tenantLabel') > 0
    THEN
      new_job := jsonb_set(new_job, '{group}', new_job -> 'formerGroup');
    END IF;
    placed := CASE WHEN new_job ? 'version'
      THEN idempotency_join_if_newer(in_queue, base + at, new_job, settings)
      ELSE idempotency_join_lane(in_queue, base + at, new_job, settings)
    END;
    CONTINUE WHEN placed IS NULL;
    known := placed ->> 'jobId';
    skipped := skipped + (placed ->> 'outcome' IN ('pending', 'stale'))::integer;
    IF placed ->> 'outcome' = 'stale' THEN
      PERFORM idempotency_count_duplicate(in_queue, known);
    END IF;
    UPDATE idempotency_events SET job = known WHERE digest = (new_job ->> 'event')::uuid AND queue = in_queue;
    positions := array_append(positions, at);
    outcomes := array_append(outcomes, placed);
  END LOOP;

  FOREACH at IN ARRAY seen LOOP
    new_job := new_jobs -> (at::integer - 1);
    SELECT job INTO known FROM idempotency_events WHERE digest = (new_job ->> 'event')::uuid AND queue = in_queue;
    moved := CASE WHEN new_job ? 'runAt' THEN idempotency_move(in_queue, known, new_job, settings) END;
    IF moved THEN
      skipped := skipped - 1;
    ELSE
      PERFORM idempotency_count_duplicate(in_queue, known);
    END IF;
    positions := array_append(positions, at);
    outcomes := array_append(outcomes, json_build_object(
      'outcome', CASE WHEN moved THEN 'moved' ELSE 'seen' END, 'jobId', known
    ));
  END LOOP;

  IF request ? 'moreEvents' THEN
    INSERT INTO idempotency_events (digest, queue, job, tenant, expires_at)
    SELECT
      idempotency_digest_of_event(in_queue, asked), in_queue, coalesce((outcomes[1] ->> 'jobId')::bigint, base + 1),
      (asked ->> 'tenant')::uuid, idempotency_remembered_until(settings, new_jobs -> 0 -> 'runAt')
    FROM jsonb_array_elements(request -> 'moreEvents') AS asked
    ON CONFLICT (digest, queue) DO UPDATE
    SET job = excluded.job, tenant = excluded.tenant, expires_at = excluded.expires_at, outlived = false;
  END IF;

  PERFORM
    idempotency_tally(in_queue, 'accepted', jsonb_array_length(new_jobs) - skipped),
    idempotency_tally(in_queue, 'duplicate', skipped), idempotency_tally(in_queue, 'dead', faulty);

  reply := idempotency_keep_receipt(request ->> 'receipt', json_build_object('base', base, 'others', (
    SELECT coalesce(json_object_agg(place, outcome), '{}')
    FROM unnest(positions, outcomes) AS pair (place, outcome)
  )));

  -- Last, because it locks other queues' rows and nothing may wait while it holds them.
  IF random() * 100 < jsonb_array_length(new_jobs) THEN
    PERFORM idempotency_sweep_events(2 * greatest(jsonb_array_length(new_jobs), 100));
  END IF;
  RETURN reply;
END $$;
