-- Returns the time, and the records of those keys that have one. Changes nothing.
CREATE OR REPLACE FUNCTION idempotency_inspect(in_scope uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
BEGIN
  RETURN json_build_object('now', idempotency_ms(now()), 'records', (
    SELECT coalesce(
      json_object_agg(digest, idempotency_describe(idempotency_current(stored), true)), '{}')
    FROM idempotency_rows(in_scope, request) WHERE idempotency_exists(stored)
  ));
END $$;
