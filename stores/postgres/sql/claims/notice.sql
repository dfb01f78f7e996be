-- Writes down the lapses of up to `most` claims. Returns whether there may be more.
CREATE OR REPLACE FUNCTION idempotency_notice(in_scope uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  most CONSTANT integer := request -> 'most';
  noticed integer;
BEGIN
  UPDATE idempotency_claims AS lapsed SET
    state = 'interrupted', reason = (idempotency_current(lapsed)).reason,
    interrupted_holder = holder, interrupted_at = now(), turn_at = idempotency_now()
  WHERE scope = in_scope AND digest = ANY (ARRAY(
    SELECT digest FROM idempotency_claims AS claim
    WHERE scope = in_scope AND state = 'running' AND lease_until <= now()
      AND (idempotency_current(claim)).state = 'interrupted'
    -- Waiting for a lock out of the digests' order could deadlock.
    LIMIT most FOR UPDATE SKIP LOCKED
  ));
  GET DIAGNOSTICS noticed = ROW_COUNT;
  RETURN to_json(noticed = most);
END $$;
