-- Stores new jobs. The one at position n, from 1, gets the ID base + n. Returns that base, and by
-- position the outcomes of all that were not simply added. One with a "fault" has no group, and is dead.
CREATE OR REPLACE FUNCTION idempotency_enqueue(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  newcomers CONSTANT jsonb := request -> 'newcomers';
  settings CONSTANT jsonb := request - 'newcomers';
  earlier json;
  base bigint;
  -- The positions of the new jobs whose event IDs were known, and of the others that have a group.
  seen bigint[];
  laned bigint[];
  faulty bigint;
  skipped bigint;
  known bigint;
  at bigint;
  placed json;
  positions bigint[] := '{}';
  outcomes json[] := '{}';
BEGIN
  PERFORM idempotency_lock_queue(in_queue);
  earlier := idempotency_receipt(request ->> 'receipt');
  IF earlier IS NOT NULL THEN
    RETURN earlier;
  END IF;
  base := idempotency_reserve_ids(in_queue, jsonb_array_length(newcomers));

  WITH asked AS (
    SELECT * FROM ROWS FROM (jsonb_to_recordset(newcomers) AS (
      event uuid, lane uuid, labels text, payload text, bytes integer, priority integer, "delayMs" jsonb,
      fault text
    )) WITH ORDINALITY
  ), remembered AS (
    INSERT INTO idempotency_events AS existing (digest, queue, job, expires_at)
    SELECT event, in_queue, base + min(ordinality), idempotency_in(settings -> 'keepMs')
    FROM asked WHERE event IS NOT NULL GROUP BY event
    ON CONFLICT (digest, queue) DO UPDATE
    SET job = excluded.job, expires_at = excluded.expires_at, outlived = false
    WHERE existing.expires_at <= now() OR existing.outlived
    RETURNING job
  ), judged AS (
    SELECT *, event IS NULL OR base + ordinality IN (SELECT job FROM remembered) AS is_new FROM asked
  ), added AS (
    INSERT INTO idempotency_jobs (
      id, queue, place, in_lane, blocks_lane, rule, enqueued_at, due_at, state,
      priority, bytes, labels, payload, died_at, reason, message
    )
    SELECT
      base + ordinality, in_queue, base + ordinality, false, false, 'append', now(),
      idempotency_in("delayMs"),
      CASE WHEN fault IS NULL THEN idempotency_waiting_state(idempotency_in("delayMs")) ELSE 'dead' END,
      priority, bytes, labels, payload, CASE WHEN fault IS NOT NULL THEN idempotency_now() END,
      CASE WHEN fault IS NOT NULL THEN 'invalid_event' END, fault
    FROM judged WHERE is_new AND lane IS NULL
  )
  SELECT
    coalesce(array_agg(ordinality) FILTER (WHERE NOT is_new), '{}'),
    coalesce(array_agg(ordinality ORDER BY ordinality) FILTER (WHERE is_new AND lane IS NOT NULL), '{}'),
    count(fault) FILTER (WHERE is_new), count(*) FILTER (WHERE NOT is_new)
  INTO seen, laned, faulty, skipped FROM judged;

  FOREACH at IN ARRAY laned LOOP
    placed := idempotency_join_lane(in_queue, base + at, newcomers -> (at::integer - 1), settings);
    CONTINUE WHEN placed IS NULL;
    skipped := skipped + (placed ->> 'outcome' = 'pending')::integer;
    UPDATE idempotency_events SET job = (placed ->> 'jobId')::bigint
    WHERE digest = (newcomers -> (at::integer - 1) ->> 'event')::uuid AND queue = in_queue;
    positions := array_append(positions, at);
    outcomes := array_append(outcomes, placed);
  END LOOP;

  FOREACH at IN ARRAY seen LOOP
    SELECT job INTO known FROM idempotency_events
    WHERE digest = (newcomers -> (at::integer - 1) ->> 'event')::uuid AND queue = in_queue;
    UPDATE idempotency_jobs SET duplicates = duplicates + 1 WHERE id = known AND queue = in_queue;
    IF NOT FOUND THEN
      UPDATE idempotency_history SET duplicates = duplicates + 1 WHERE id = known AND queue = in_queue;
    END IF;
    positions := array_append(positions, at);
    outcomes := array_append(outcomes, json_build_object('outcome', 'seen', 'jobId', known));
  END LOOP;

  PERFORM
    idempotency_tally(in_queue, 'accepted', jsonb_array_length(newcomers) - skipped),
    idempotency_tally(in_queue, 'duplicate', skipped), idempotency_tally(in_queue, 'dead', faulty);

  earlier := idempotency_keep_receipt(request ->> 'receipt', json_build_object('base', base, 'others', (
    SELECT coalesce(json_object_agg(place, outcome), '{}')
    FROM unnest(positions, outcomes) AS pair (place, outcome)
  )));

  -- Last, because it locks other queues' rows and nothing may wait while it holds them.
  IF random() * 100 < jsonb_array_length(newcomers) THEN
    PERFORM idempotency_sweep_events(2 * greatest(jsonb_array_length(newcomers), 100));
  END IF;
  RETURN earlier;
END $$;
