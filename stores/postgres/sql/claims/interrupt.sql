-- Ends the running claims that their tokens hold as interrupted.
-- "failed" never replaces another reason: that earlier attempt is as much in doubt as it was.
CREATE OR REPLACE FUNCTION idempotency_interrupt(in_scope uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  why CONSTANT text := request ->> 'reason';
  own CONSTANT uuid[] := idempotency_lock_own(in_scope, request, '{running}');
BEGIN
  UPDATE idempotency_claims SET reason = why, interrupted_holder = holder, interrupted_at = now()
  WHERE digest = ANY (own) AND scope = in_scope AND (why <> 'failed' OR coalesce(reason, why) = 'failed');
  UPDATE idempotency_claims SET state = 'interrupted', turn_at = idempotency_now()
  WHERE digest = ANY (own) AND scope = in_scope;
  RETURN NULL;
END $$;
