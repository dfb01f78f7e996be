-- Writes down the lapses of up to `most` claims. Returns whether there may be more.
-- It reads one claim of each batch that is past its deadline, and the rest only if its lease has lapsed.
CREATE OR REPLACE FUNCTION idempotency_notice(in_scope uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  remaining integer := request -> 'most';
  batch_until timestamptz := '-infinity';
  batch_lease text := '';
  noticed integer;
BEGIN
  WHILE remaining > 0 LOOP
    SELECT lease_until, lease INTO batch_until, batch_lease FROM idempotency_claims
    WHERE scope = in_scope AND state LIKE 'running'
      AND lease_until >= batch_until AND (lease_until, lease) > (batch_until, batch_lease)
    ORDER BY lease_until, lease LIMIT 1;
    EXIT WHEN NOT FOUND OR batch_until > now();
    CONTINUE WHEN EXISTS (
      SELECT FROM idempotency_leases WHERE lease = batch_lease AND scope = in_scope AND expires_at > now()
    );

    UPDATE idempotency_claims AS lapsed SET
      state = 'interrupted', reason = (idempotency_current(lapsed)).reason,
      interrupted_holder = holder, interrupted_at = now(), turn_at = idempotency_now()
    WHERE scope = in_scope AND digest = ANY (ARRAY(
      SELECT digest FROM idempotency_claims AS claim
      WHERE scope = in_scope AND state LIKE 'running'
        AND lease_until = batch_until AND lease = batch_lease
        AND (idempotency_current(claim)).state = 'interrupted'
      -- Waiting for a lock out of the digests' order could deadlock.
      LIMIT remaining FOR UPDATE SKIP LOCKED
    ));
    GET DIAGNOSTICS noticed = ROW_COUNT;
    remaining := remaining - noticed;
  END LOOP;
  RETURN to_json(remaining = 0);
END $$;
