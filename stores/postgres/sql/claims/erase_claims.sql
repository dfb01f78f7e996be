-- Erases up to `most` of a tenant's records, and returns their digests. Each is left done, without its key,
-- input and result. With `forgets` it is deleted instead, unless its execution could still complete it.
CREATE OR REPLACE FUNCTION idempotency_erase_claims(in_scope uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  listed CONSTANT uuid[] := ARRAY(
    SELECT digest FROM idempotency_claims WHERE tenant = (request ->> 'tenant')::uuid AND scope = in_scope
    ORDER BY digest LIMIT (request -> 'most')::integer FOR UPDATE
  );
  claim idempotency_claims;
BEGIN
  FOR claim IN
    UPDATE idempotency_claims SET tenant = NULL WHERE digest = ANY (listed) AND scope = in_scope RETURNING *
  LOOP
    -- An expired row may since have been claimed by somebody else.
    CONTINUE WHEN claim.tenant_claimed_at <> claim.claimed_at;
    IF NOT idempotency_exists(claim) OR ((request -> 'forgets')::boolean AND (idempotency_current(claim)).state <> 'running') THEN
      DELETE FROM idempotency_claims WHERE digest = claim.digest AND scope = in_scope;
    ELSIF claim.state = 'done' THEN
      UPDATE idempotency_claims SET result = NULL WHERE digest = claim.digest AND scope = in_scope;
    ELSE
      PERFORM idempotency_complete(in_scope, jsonb_build_object(
        'holder', claim.holder, 'keys', ARRAY[jsonb_build_object('digest', claim.digest, 'token', request -> 'token')]
      ));
    END IF;
  END LOOP;
  RETURN to_json(ARRAY(SELECT replace(unnest(listed)::text, '-', '')));
END $$;
