-- Deletes up to that many rows that have ceased to count. It only frees space, so it waits for no
-- lock; in Redis, keys expire by themselves.
CREATE OR REPLACE FUNCTION idempotency_sweep(most integer) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM idempotency_claims WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM idempotency_claims AS claim
    WHERE expires_at <= now() AND NOT idempotency_exists(claim)
    ORDER BY expires_at LIMIT most FOR UPDATE SKIP LOCKED
  ));
  DELETE FROM idempotency_leases WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM idempotency_leases WHERE expires_at <= now()
    LIMIT most FOR UPDATE SKIP LOCKED
  ));
END $$;
