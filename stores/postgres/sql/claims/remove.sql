-- Deletes the records that still have the given tokens; done ones only with evenIfDone.
-- Returns the digests that still have a record.
CREATE OR REPLACE FUNCTION idempotency_remove(in_scope uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  own CONSTANT uuid[] := idempotency_lock_own(in_scope, request, '{running,interrupted,done}');
BEGIN
  DELETE FROM idempotency_claims
  WHERE digest = ANY (own) AND scope = in_scope
    AND (state <> 'done' OR (request -> 'evenIfDone')::boolean);
  RETURN to_json(ARRAY(
    SELECT digest FROM idempotency_rows(in_scope, request) WHERE idempotency_exists(stored)
  ));
END $$;
