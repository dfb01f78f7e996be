-- Returns the next jobs of one list whose labels, or merged ones, contain a text, and where to go on unless the list has
-- ended. It stops at the limit, at payloads as large as one job may be, or after looking at 10,000.
-- With "spellings" it is a search: the labels or the item must also contain one of those. That takes no lock,
-- and stops after looking at 2,000 jobs or 4 MiB.
-- "from" and "until" bound the dead and the finished jobs, by when they became so.
CREATE OR REPLACE FUNCTION idempotency_list_jobs(in_queue uuid, request jsonb) RETURNS json
-- Without statistics, a plan could read and sort a whole list for one page.
LANGUAGE plpgsql SET enable_sort = off SET enable_bitmapscan = off AS $$
DECLARE
  list CONSTANT text := request ->> 'list';
  wanted CONSTANT text := request ->> 'text';
  with_payloads CONSTANT boolean := request -> 'withPayloads';
  searches CONSTANT boolean := request ? 'spellings';
  spellings CONSTANT text[] := ARRAY(SELECT jsonb_array_elements_text(request -> 'spellings'));
  most CONSTANT integer := CASE WHEN searches THEN 2000 ELSE 10000 END;
  -- A position is two values, by which its list is sorted.
  major CONSTANT text := split_part(request ->> 'after', ' ', 1);
  minor CONSTANT bigint := coalesce(split_part(request ->> 'after', ' ', 2)::bigint, 0);
  from_at timestamptz := coalesce(idempotency_at(request -> 'from'), '-infinity');
  until_at CONSTANT timestamptz := coalesce(idempotency_at(request -> 'until'), 'infinity');
  entries refcursor;
  entry record;
  searched text;
  parts text[];
  looked integer := 0;
  searched_bytes bigint := 0;
  total_bytes bigint := 0;
  jobs json[] := '{}';
BEGIN
  IF NOT searches THEN
    PERFORM idempotency_catch_up(in_queue, request);
  END IF;
  IF list LIKE '%finished' THEN
    from_at := greatest(from_at, idempotency_history_from(in_queue));
  END IF;

  CASE list
  WHEN 'ready' THEN OPEN entries FOR
    SELECT id, labels, merged, bytes, rule, payload, replace(tenant::text, '-', '') || -priority AS at_major, place AS at_minor
    FROM idempotency_jobs WHERE queue = in_queue AND state = 'ready' AND (tenant, -priority, place) > (
      coalesce(left(major, 32)::uuid, idempotency_no_tenant()), coalesce(substr(major, 33)::integer, -2147483647), minor
    )
    ORDER BY tenant, -priority, place LIMIT most;
  WHEN 'blocked' THEN OPEN entries FOR
    SELECT id, CASE WHEN state = 'blocked' THEN labels END AS labels, merged, bytes, rule, payload,
      lane::text AS at_major, place AS at_minor
    FROM idempotency_jobs WHERE queue = in_queue AND in_lane
      AND (lane, place) > (coalesce(major, repeat('0', 32))::uuid, minor)
    ORDER BY lane, place LIMIT most;
  WHEN 'delayed' THEN OPEN entries FOR
    -- In microseconds, which due times have. The seconds are converted apart, since Postgres 13 would round the whole.
    SELECT id, labels, merged, bytes, rule, payload,
      extract(epoch FROM date_trunc('second', due_at))::bigint || to_char(due_at, 'US') AS at_major, id AS at_minor
    FROM idempotency_jobs WHERE queue = in_queue AND state = 'delayed' AND (due_at, id) > (
      to_timestamp(coalesce(major::bigint, 0) / 1000000) + coalesce(major::bigint, 0) % 1000000 * interval '1 microsecond', minor
    )
    ORDER BY due_at, id LIMIT most;
  WHEN 'running' THEN OPEN entries FOR
    SELECT id, labels, merged, bytes, rule, payload, '0' AS at_major, id AS at_minor
    FROM (SELECT * FROM idempotency_jobs WHERE run IS NOT NULL OFFSET 0) AS running
    WHERE queue = in_queue AND id > minor ORDER BY id;
  WHEN 'dead' THEN OPEN entries FOR
    SELECT id, labels, merged, bytes, rule, payload, idempotency_ms(died_at)::text AS at_major, id AS at_minor
    FROM idempotency_jobs WHERE queue = in_queue AND died_at <= until_at
      AND (died_at, id) > (greatest(from_at, idempotency_at(major::jsonb)), minor)
    ORDER BY died_at, id LIMIT most;
  WHEN 'finished' THEN OPEN entries FOR
    SELECT id, labels, merged, bytes, payloads, idempotency_ms(finished_at)::text AS at_major, id AS at_minor
    FROM idempotency_history WHERE queue = in_queue AND finished_at <= until_at
      AND (finished_at, id) > (greatest(from_at, idempotency_at(major::jsonb)), minor)
    ORDER BY finished_at, id LIMIT most;
  WHEN 'last finished' THEN OPEN entries FOR
    SELECT id, labels, merged, bytes, payloads, idempotency_ms(finished_at)::text AS at_major, id AS at_minor
    FROM idempotency_history WHERE queue = in_queue AND finished_at >= from_at AND (finished_at, id) < (
      coalesce(idempotency_at(major::jsonb), until_at), CASE WHEN major IS NULL THEN 2 ^ 53 ELSE minor END::bigint
    )
    ORDER BY finished_at DESC, id DESC LIMIT most;
  END CASE;

  FOR fetched IN 1..most LOOP
    EXIT WHEN searched_bytes >= 4194304;
    FETCH entries INTO entry;
    IF NOT FOUND THEN
      RETURN json_build_object('jobs', jobs, 'looked', looked);
    END IF;
    CONTINUE WHEN entry.labels IS NULL;
    looked := looked + 1;
    searched := entry.labels || coalesce(array_to_string(entry.merged, ''), '');
    CONTINUE WHEN strpos(lower(searched COLLATE "C"), wanted) = 0;
    IF searches THEN
      IF list LIKE '%finished' THEN
        parts := entry.payloads;
      ELSIF entry.rule = 'collect' THEN
        parts := (SELECT idempotency_payloads(job) FROM idempotency_jobs AS job WHERE id = entry.id AND queue = in_queue);
      ELSE
        parts := ARRAY[entry.payload];
      END IF;
      searched_bytes := searched_bytes + entry.bytes;
      CONTINUE WHEN NOT idempotency_may_match(searched, coalesce(parts, '{}'), spellings);
    END IF;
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
  RETURN json_build_object('jobs', jobs, 'looked', looked, 'next', entry.at_major || ' ' || entry.at_minor);
END $$;
