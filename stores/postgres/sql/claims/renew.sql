-- Extends a lease, and with it every running claim under it. Never shortens it.
CREATE OR REPLACE FUNCTION idempotency_renew(in_scope uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO idempotency_leases AS existing (lease, scope, renewed_at, expires_at)
  VALUES (request ->> 'lease', in_scope, now(), idempotency_in(request -> 'leaseMs'))
  ON CONFLICT (lease, scope) DO UPDATE SET
    renewed_at = excluded.renewed_at,
    expires_at = greatest(existing.expires_at, excluded.expires_at);
  RETURN NULL;
END $$;
