CREATE OR REPLACE FUNCTION idempotency_ms(moment timestamptz) RETURNS bigint
LANGUAGE sql STABLE AS $$
  SELECT floor(extract(epoch FROM moment) * 1000)::bigint
$$;

-- The moment that many milliseconds from now; null for null.
CREATE OR REPLACE FUNCTION idempotency_in(ms jsonb) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
  SELECT now() + ms::float8 * interval '1 millisecond'
$$;
