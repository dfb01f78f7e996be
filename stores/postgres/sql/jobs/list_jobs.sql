-- Returns the next jobs of one list whose labels, or merged ones, contain a text, and where to go on unless the list has
-- ended. It stops at the limit, at payloads as large as one job may be, or after looking at 10,000.
-- "from" and "until" bound the dead and the finished jobs, by when they became so.
CREATE OR REPLACE FUNCTION idempotency_list_jobs(in_queue uuid, request jsonb) RETURNS json
-- Without statistics, a plan could read and sort a whole list for one page.
LANGUAGE plpgsql SET enable_sort = off SET enable_bitmapscan = off AS $$
DECLARE
  list CONSTANT text := request ->> 'list';
  wanted CONSTANT text := request ->> 'text';
  with_payloads CONSTANT boolean := request -> 'withPayloads';
  most CONSTANT integer := 10000;
  -- A position is two values, by which its list is sorted.
  major CONSTANT text := split_part(request ->> 'after', ' ', 1);
  minor CONSTANT bigint := coalesce(split_part(request ->> 'after', ' ', 2)::bigint, 0);
  from_at timestamptz := coalesce(idempotency_at(request -> 'from'), '-infinity');
  until_at CONSTANT timestamptz := coalesce(idempotency_at(request -> 'until'), 'infinity');
  entries refcursor;
  entry record;
  total_bytes bigint := 0;
  jobs json[] := '{}';
BEGIN
  PERFORM idempotency_catch_up(in_queue, request);
  IF list LIKE '%finished' THEN
    from_at := greatest(from_at, idempotency_history_from(in_queue));
  END IF;

  CASE list
  WHEN 'ready' THEN OPEN entries FOR
    SELECT id, labels, merged, bytes, replace(tenant::text, '-', '') || -priority AS at_major, place AS at_minor
    FROM idempotency_jobs WHERE queue = in_queue AND state = 'ready' AND (tenant, -priority, place) > (
      coalesce(left(major, 32)::uuid, idempotency_no_tenant()), coalesce(substr(major, 33)::integer, -2147483647), minor
    )
    ORDER BY tenant, -priority, place LIMIT most;
  WHEN 'blocked' THEN OPEN entries FOR
    SELECT id, CASE WHEN state = 'blocked' THEN labels END AS labels, merged, bytes, lane::text AS at_major, place AS at_minor
    FROM idempotency_jobs WHERE queue = in_queue AND in_lane
      AND (lane, place) > (coalesce(major, repeat('0', 32))::uuid, minor)
    ORDER BY lane, place LIMIT most;
  WHEN 'delayed' THEN OPEN entries FOR
    -- In microseconds, which due times have. The seconds are converted apart, since Postgres 13 would round the whole.
    SELECT id, labels, merged, bytes,
      extract(epoch FROM date_trunc('second', due_at))::bigint || to_char(due_at, 'US') AS at_major, id AS at_minor
    FROM idempotency_jobs WHERE queue = in_queue AND state = 'delayed' AND (due_at, id) > (
      to_timestamp(coalesce(major::bigint, 0) / 1000000) + coalesce(major::bigint, 0) % 1000000 * interval '1 microsecond', minor
    )
    ORDER BY due_at, id LIMIT most;
  WHEN 'running' THEN OPEN entries FOR
    SELECT id, labels, merged, bytes, '0' AS at_major, id AS at_minor
    FROM (SELECT * FROM idempotency_jobs WHERE run IS NOT NULL OFFSET 0) AS running
    WHERE queue = in_queue AND id > minor ORDER BY id;
  WHEN 'dead' THEN OPEN entries FOR
    SELECT id, labels, merged, bytes, idempotency_ms(died_at)::text AS at_major, id AS at_minor FROM idempotency_jobs
    WHERE queue = in_queue AND died_at <= until_at
      AND (died_at, id) > (greatest(from_at, idempotency_at(major::jsonb)), minor)
    ORDER BY died_at, id LIMIT most;
  WHEN 'finished' THEN OPEN entries FOR
    SELECT id, labels, merged, bytes, idempotency_ms(finished_at)::text AS at_major, id AS at_minor FROM idempotency_history
    WHERE queue = in_queue AND finished_at <= until_at
      AND (finished_at, id) > (greatest(from_at, idempotency_at(major::jsonb)), minor)
    ORDER BY finished_at, id LIMIT most;
  WHEN 'last finished' THEN OPEN entries FOR
    SELECT id, labels, merged, bytes, idempotency_ms(finished_at)::text AS at_major, id AS at_minor FROM idempotency_history
    WHERE queue = in_queue AND finished_at >= from_at AND (finished_at, id) < (
      coalesce(idempotency_at(major::jsonb), until_at), CASE WHEN major IS NULL THEN 2 ^ 53 ELSE minor END::bigint
    )
    ORDER BY finished_at DESC, id DESC LIMIT most;
  END CASE;

  FOR looked_at IN 1..most LOOP
    FETCH entries INTO entry;
    IF NOT FOUND THEN
      RETURN json_build_object('jobs', jobs);
    END IF;
    CONTINUE WHEN (strpos(lower((entry.labels || coalesce(array_to_string(entry.merged, ''), '')) COLLATE "C"), wanted) > 0) IS NOT TRUE;
    jobs := array_append(jobs, CASE WHEN list LIKE '%finished'
      THEN (SELECT idempotency_describe_finished(job, with_payloads) FROM idempotency_history AS job
        WHERE id = entry.id AND queue = in_queue)
      ELSE (SELECT idempotency_describe_job(job, with_payloads) FROM idempotency_jobs AS job
        WHERE id = entry.id AND queue = in_queue)
    END);
    total_bytes := total_bytes + entry.bytes;
    EXIT WHEN cardinality(jobs) = (request -> 'limit')::integer
      OR (with_payloads AND total_bytes >= (request -> 'maxJobBytes')::integer);
  END LOOP;
  RETURN json_build_object('jobs', jobs, 'next', entry.at_major || ' ' || entry.at_minor);
END $$;
