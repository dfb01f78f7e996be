-- Ends the running claims that their tokens hold as interrupted.
-- "failed" never replaces another reason: that earlier attempt is as much in doubt as it was.
CREATE OR REPLACE FUNCTION idempotency_interrupt(in_scope uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  why CONSTANT text := request ->> 'reason';
  own CONSTANT uuid[] := idempotency_lock_own(in_scope, request, '{running}');
BEGIN
  UPDATE idempotency_claims SET
    state = 'interrupted', turn_at = idempotency_now(),
    reason = CASE WHEN why = 'failed' AND reason <> why THEN reason ELSE why END,
    interrupted_holder = CASE WHEN why = 'failed' AND reason <> why THEN interrupted_holder ELSE holder END,
    interrupted_at = CASE WHEN why = 'failed' AND reason <> why THEN interrupted_at ELSE now() END
  WHERE digest = ANY (own) AND scope = in_scope;
  RETURN NULL;
END $$;
