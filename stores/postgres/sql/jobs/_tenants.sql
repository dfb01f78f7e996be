-- Whose jobs start next. Tenants take turns, and the jobs that have no tenant share one turn.

CREATE OR REPLACE FUNCTION idempotency_no_tenant() RETURNS uuid
LANGUAGE sql IMMUTABLE AS $$
  SELECT '00000000-0000-0000-0000-000000000000'::uuid
$$;

CREATE OR REPLACE FUNCTION idempotency_give_turn() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO idempotency_tenants VALUES (NEW.tenant, NEW.queue) ON CONFLICT DO NOTHING;
  RETURN NULL;
END $$;

-- A trigger, because a job becomes ready in many ways, and a tenant without a turn would wait for ever.
DROP TRIGGER IF EXISTS idempotency_a_ready_job_has_a_turn ON idempotency_jobs;
CREATE TRIGGER idempotency_a_ready_job_has_a_turn AFTER INSERT OR UPDATE OF state ON idempotency_jobs
FOR EACH ROW WHEN (NEW.state = 'ready' AND NEW.tenant <> idempotency_no_tenant())
EXECUTE FUNCTION idempotency_give_turn();

-- Gives a tenant no turn before that time. The caller holds the queue's lock.
CREATE OR REPLACE FUNCTION idempotency_hold_tenant(in_queue uuid, held jsonb, held_until timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO idempotency_tenants AS existing VALUES ((held ->> 'id')::uuid, in_queue, held_until, held ->> 'name')
  ON CONFLICT (tenant, queue) DO UPDATE SET name = excluded.name, blocked_until = greatest(
    CASE WHEN existing.name IS NOT NULL THEN existing.blocked_until END, excluded.blocked_until
  );
END $$;

-- How many of a tenant's starts count against its rate limit, and when the first ceases to.
CREATE OR REPLACE FUNCTION idempotency_recent_starts(
  in_queue uuid, in_tenant uuid, moment timestamptz, OUT starts integer, OUT first_expiry timestamptz
) LANGUAGE plpgsql STABLE AS $$
BEGIN
  -- The time is not in WHERE, so that no plan reads the starts of all tenants by it.
  SELECT coalesce(sum(jobs) FILTER (WHERE expires_at > moment), 0), min(expires_at) FILTER (WHERE expires_at > moment)
  INTO starts, first_expiry FROM idempotency_tenant_starts WHERE tenant = in_tenant AND queue = in_queue;
END $$;

-- Takes tenants out of the turns, so that no later look has to pass over them again.
CREATE OR REPLACE FUNCTION idempotency_set_aside(in_queue uuid, idle uuid[], limited uuid[], moment timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  -- Without the lock, a tenant could lose its turn just as it gets a job.
  PERFORM idempotency_lock_queue(in_queue);
  DELETE FROM idempotency_tenants AS own
  WHERE tenant = ANY (idle) AND queue = in_queue AND name IS NULL AND (
    SELECT place FROM idempotency_jobs WHERE queue = in_queue AND tenant = own.tenant AND state = 'ready'
    ORDER BY -priority, place LIMIT 1
  ) IS NULL;
  -- For a minute at most, so that a limit which was raised takes effect.
  UPDATE idempotency_tenants SET blocked_until = least(
    coalesce((idempotency_recent_starts(in_queue, tenant, moment)).first_expiry, moment), moment + interval '1 minute'
  )
  WHERE tenant = ANY (limited) AND queue = in_queue AND name IS NULL;
END $$;

-- The next tenants that can start a job, up to `wanted` of them, and how many jobs their limits allow each.
CREATE OR REPLACE FUNCTION idempotency_next_turns(
  in_queue uuid, request jsonb, wanted integer, moment timestamptz, OUT tenants uuid[], OUT allowances integer[]
) LANGUAGE plpgsql AS $$
DECLARE
  rate_limit CONSTANT integer := request -> 'tenantRate' -> 'starts';
  concurrency CONSTANT integer := request -> 'tenantConcurrency';
  previous CONSTANT uuid := (SELECT last_tenant FROM idempotency_queues WHERE queue = in_queue);
  running jsonb;
  turn record;
  allowance integer;
  idle uuid[] := '{}';
  limited uuid[] := '{}';
BEGIN
  IF concurrency IS NOT NULL THEN
    SELECT jsonb_object_agg(tenant, jobs) INTO running FROM (
      SELECT tenant, count(*) AS jobs
      FROM idempotency_runs AS own, LATERAL (SELECT tenant FROM idempotency_jobs WHERE run = own.id OFFSET 0) AS held
      WHERE queue = in_queue AND NOT suspended GROUP BY tenant
    ) AS counted;
  END IF;

  FOR turn IN
    SELECT tenant, (
      SELECT place FROM idempotency_jobs WHERE queue = in_queue AND tenant = in_order.tenant AND state = 'ready'
      ORDER BY -priority, place LIMIT 1
    ) IS NOT NULL AS has_jobs
    FROM (
      (SELECT tenant FROM idempotency_tenants
        WHERE queue = in_queue AND blocked_until IS NULL AND tenant > previous ORDER BY tenant)
      UNION ALL SELECT idempotency_no_tenant() UNION ALL
      (SELECT tenant FROM idempotency_tenants
        WHERE queue = in_queue AND blocked_until IS NULL AND tenant <= previous ORDER BY tenant)
    ) AS in_order
  LOOP
    allowance := CASE WHEN turn.has_jobs THEN wanted ELSE 0 END;
    IF turn.tenant <> idempotency_no_tenant() THEN
      IF NOT turn.has_jobs THEN
        idle := array_append(idle, turn.tenant);
      ELSIF rate_limit IS NOT NULL THEN
        allowance := least(wanted, rate_limit - (idempotency_recent_starts(in_queue, turn.tenant, moment)).starts);
        IF allowance <= 0 THEN
          limited := array_append(limited, turn.tenant);
        END IF;
      END IF;
      allowance := least(allowance, concurrency - coalesce((running -> turn.tenant::text)::integer, 0));
    END IF;
    CONTINUE WHEN allowance <= 0;
    tenants := array_append(tenants, turn.tenant);
    allowances := array_append(allowances, allowance);
    EXIT WHEN cardinality(tenants) = wanted;
  END LOOP;

  IF idle <> '{}' OR limited <> '{}' THEN
    PERFORM idempotency_set_aside(in_queue, idle, limited, moment);
  END IF;
END $$;

-- The ready jobs that may start next, in order: the first of each tenant, then the second of each, and so on.
CREATE OR REPLACE FUNCTION idempotency_next_jobs(in_queue uuid, request jsonb, wanted integer, moment timestamptz)
RETURNS TABLE (id bigint, tenant uuid, solo boolean, bytes integer, due_at timestamptz)
-- Without statistics, a plan could read and sort all tenants, or all of a tenant's jobs.
LANGUAGE plpgsql SET enable_sort = off SET enable_bitmapscan = off AS $$
DECLARE
  turns record;
  share integer;
BEGIN
  IF wanted = 0 THEN
    RETURN;
  END IF;
  turns := idempotency_next_turns(in_queue, request, wanted, moment);
  share := ceil(wanted::float8 / cardinality(turns.tenants));
  RETURN QUERY
  SELECT own.id, turn.tenant, own.solo, own.bytes, own.due_at
  FROM unnest(turns.tenants, turns.allowances) WITH ORDINALITY AS turn (tenant, allowance, position), LATERAL (
    SELECT *, row_number() OVER () AS round FROM (
      SELECT job.id, job.solo, job.bytes, job.due_at FROM idempotency_jobs AS job
      WHERE queue = in_queue AND job.tenant = turn.tenant AND state = 'ready'
      ORDER BY -priority, place LIMIT least(turn.allowance, share)
    ) AS firsts
  ) AS own
  ORDER BY own.round, turn.position LIMIT wanted;
END $$;

-- Notes whose jobs have started, in order. The caller holds the queue's lock.
CREATE OR REPLACE FUNCTION idempotency_end_turns(in_queue uuid, request jsonb, owners uuid[], moment timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  UPDATE idempotency_queues SET last_tenant = owners[cardinality(owners)]
  WHERE queue = in_queue AND last_tenant <> owners[cardinality(owners)];
  IF request ? 'tenantRate' THEN
    INSERT INTO idempotency_tenant_starts
    SELECT owner, in_queue, moment + (idempotency_in(request -> 'tenantRate' -> 'windowMs') - now()), count(*)
    FROM unnest(owners) AS owner WHERE owner <> idempotency_no_tenant() GROUP BY owner;
    DELETE FROM idempotency_tenant_starts WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM idempotency_tenant_starts WHERE expires_at <= now()
      ORDER BY expires_at LIMIT cardinality(owners) + 100 FOR UPDATE SKIP LOCKED
    ));
  END IF;
END $$;
