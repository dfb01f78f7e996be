-- What the claim operations share. Each locks rows in the order of their digests, so overlapping
-- batches cannot deadlock.
--
-- Statistics are stale whenever a scope has just grown, and a planner that takes it for small will
-- read all of it for each key. So a request's keys are never joined to the table, and no statement
-- that looks them up names a state, which has an index by scope. OFFSET 0 keeps a lookup a lookup.

-- A row as it stands now: interrupted if its lease has lapsed, null if it has ceased to count.
CREATE OR REPLACE FUNCTION idempotency_current(claim idempotency_claims) RETURNS idempotency_claims
LANGUAGE plpgsql STABLE AS $$
BEGIN
  IF claim.state = 'done' AND claim.expires_at <= now() THEN
    RETURN NULL;
  END IF;
  IF claim.state <> 'running' OR claim.lease_until > now() THEN
    RETURN claim;
  END IF;
  PERFORM FROM idempotency_leases
  WHERE lease = claim.lease AND scope = claim.scope AND expires_at > now();
  IF FOUND THEN
    RETURN claim;
  ELSIF claim.ephemeral THEN
    RETURN NULL;
  END IF;
  claim.state := 'interrupted';
  claim.reason := CASE WHEN claim.parked THEN 'wait_expired' ELSE 'crashed' END;
  claim.interrupted_holder := claim.holder;
  claim.interrupted_at := now();
  claim.turn_at := idempotency_now();
  RETURN claim;
END $$;

CREATE OR REPLACE FUNCTION idempotency_exists(claim idempotency_claims) RETURNS boolean
LANGUAGE sql STABLE AS $$
  SELECT (idempotency_current(claim)).state IS NOT NULL
$$;

-- A row as it is sent to the caller.
CREATE OR REPLACE FUNCTION idempotency_describe(claim idempotency_claims, with_input boolean)
RETURNS json LANGUAGE plpgsql STABLE AS $$
DECLARE
  running CONSTANT boolean := claim.state = 'running';
  alive_at timestamptz;
BEGIN
  IF running THEN
    SELECT greatest(max(renewed_at), claim.claimed_at) INTO alive_at
    FROM idempotency_leases WHERE lease = claim.lease AND scope = claim.scope;
  END IF;
  RETURN json_strip_nulls(json_build_object(
    'state', claim.state,
    'token', claim.token,
    'attempt', claim.attempt,
    'duplicates', claim.duplicates,
    'holder', claim.holder,
    'claimedAt', idempotency_ms(claim.claimed_at),
    'fingerprint', claim.fingerprint,
    'lease', CASE WHEN claim.state <> 'done' THEN claim.lease END,
    'suspended', CASE WHEN running THEN claim.parked END,
    'aliveAt', idempotency_ms(alive_at),
    'reason', claim.reason,
    'interruptedHolder', claim.interrupted_holder,
    'interruptedAt', idempotency_ms(claim.interrupted_at),
    'key', CASE WHEN with_input THEN claim.key END,
    'input', CASE WHEN with_input THEN claim.input END,
    'finishedAt', idempotency_ms(claim.finished_at),
    'expiresAt', CASE WHEN claim.state = 'done' THEN idempotency_ms(claim.expires_at) END,
    'result', claim.result
  ));
END $$;

-- A row for each key of a request.
CREATE OR REPLACE FUNCTION idempotency_keys(request jsonb)
RETURNS TABLE (digest text, token text, key text, input text, fingerprint text, result text, moves_to uuid)
LANGUAGE sql STABLE AS $$
  SELECT * FROM jsonb_to_recordset(request -> 'keys')
    AS asked (digest text, token text, key text, input text, fingerprint text, result text, "movesTo" uuid)
$$;

CREATE OR REPLACE FUNCTION idempotency_row(in_scope uuid, in_digest text)
RETURNS SETOF idempotency_claims LANGUAGE sql STABLE AS $$
  SELECT * FROM idempotency_claims WHERE digest = in_digest::uuid AND scope = in_scope OFFSET 0
$$;

-- The stored rows of a request's keys, each with the digest and token that the request gave.
CREATE OR REPLACE FUNCTION idempotency_rows(in_scope uuid, request jsonb)
RETURNS TABLE (digest text, token text, stored idempotency_claims) LANGUAGE sql STABLE AS $$
  SELECT asked.digest, asked.token, stored
  FROM idempotency_keys(request) AS asked, idempotency_row(in_scope, asked.digest) AS stored
$$;

-- Locks the rows of a request's keys. Returns those in these states that have the request's token.
CREATE OR REPLACE FUNCTION idempotency_lock_own(in_scope uuid, request jsonb, states text[])
RETURNS uuid[] LANGUAGE plpgsql AS $$
BEGIN
  RETURN ARRAY(
    SELECT ticket.digest
    FROM (SELECT digest::uuid, token FROM idempotency_keys(request) ORDER BY 1) AS ticket,
    LATERAL (
      SELECT token, state FROM idempotency_claims
      WHERE digest = ticket.digest AND scope = in_scope OFFSET 0 FOR UPDATE
    ) AS claim
    WHERE claim.token = ticket.token AND claim.state = ANY (states)
  );
END $$;
