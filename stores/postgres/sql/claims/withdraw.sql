-- Undoes the running claims that their tokens hold. A key that was new is free again, and one that
-- was taken over is interrupted as before.
CREATE OR REPLACE FUNCTION idempotency_withdraw(in_scope uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  own CONSTANT uuid[] := idempotency_lock_own(in_scope, request, '{running}');
BEGIN
  DELETE FROM idempotency_claims
  WHERE digest = ANY (own) AND scope = in_scope AND reason IS NULL;
  UPDATE idempotency_claims
  SET state = 'interrupted', holder = interrupted_holder, attempt = greatest(attempt - 1, 1),
    turn_at = idempotency_now()
  WHERE digest = ANY (own) AND scope = in_scope;
  RETURN NULL;
END $$;
