CREATE OR REPLACE FUNCTION idempotency_ms(moment timestamptz) RETURNS bigint
LANGUAGE sql STABLE AS $$
  SELECT floor(extract(epoch FROM moment) * 1000)::bigint
$$;

-- The moment that many milliseconds from now; null for null.
CREATE OR REPLACE FUNCTION idempotency_in(ms jsonb) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
  SELECT now() + ms::float8 * interval '1 millisecond'
$$;

CREATE OR REPLACE FUNCTION idempotency_at(ms jsonb) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
  SELECT to_timestamp(0) + ms::float8 * interval '1 millisecond'
$$;

-- For moments that lists are ordered by: a caller's cursor has only whole milliseconds.
CREATE OR REPLACE FUNCTION idempotency_now() RETURNS timestamptz
LANGUAGE sql STABLE AS $$
  SELECT date_trunc('milliseconds', now())
$$;

CREATE OR REPLACE FUNCTION idempotency_ago(ms jsonb) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
  SELECT now() - ms::float8 * interval '1 millisecond'
$$;
