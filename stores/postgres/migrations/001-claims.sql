-- One row for each key. holder, key, input and result are JSON text that is never parsed here.
CREATE TABLE idempotency_claims (
  digest uuid NOT NULL,
  scope uuid NOT NULL,
  claimed_at timestamptz NOT NULL,
  -- The earliest that a running claim can lapse. A row in idempotency_leases puts that off.
  lease_until timestamptz,
  interrupted_at timestamptz,
  -- When it last became interrupted, by whatever way.
  turn_at timestamptz,
  finished_at timestamptz,
  -- When the row may be worth deleting: a done key's expiry, or an ephemeral claim's first lease.
  expires_at timestamptz,
  -- How long it is to be remembered once it is done; for ever if null.
  keep_ms bigint,
  attempt integer NOT NULL DEFAULT 1,
  duplicates integer NOT NULL DEFAULT 0,
  parked boolean NOT NULL DEFAULT false,
  ephemeral boolean NOT NULL DEFAULT false,
  state text NOT NULL,
  token text NOT NULL,
  holder text NOT NULL,
  lease text,
  -- The token of the last duplicate, so that a step sent twice counts once.
  sighting text,
  reason text,
  interrupted_holder text,
  fingerprint text,
  key text,
  input text,
  result text,
  -- Digest first, so that no plan can be tempted to read a whole scope.
  CONSTRAINT idempotency_one_record_for_a_key PRIMARY KEY (digest, scope),
  CONSTRAINT idempotency_state_has_its_evidence CHECK (
    CASE state
      WHEN 'running' THEN lease IS NOT NULL AND lease_until IS NOT NULL
      WHEN 'interrupted' THEN reason IS NOT NULL AND turn_at IS NOT NULL
      WHEN 'done' THEN finished_at IS NOT NULL
      ELSE false
    END
  )
);

CREATE INDEX idempotency_claims_running ON idempotency_claims (scope, claimed_at, digest)
  WHERE state = 'running';
CREATE INDEX idempotency_claims_interrupted ON idempotency_claims (scope, claimed_at, digest)
  WHERE state = 'interrupted';
CREATE INDEX idempotency_claims_turns ON idempotency_claims (scope, turn_at, digest)
  WHERE state = 'interrupted';
CREATE INDEX idempotency_claims_expiring ON idempotency_claims (expires_at)
  WHERE expires_at IS NOT NULL;

-- Written at an execution's first renewal, so a short execution never has one.
CREATE TABLE idempotency_leases (
  scope uuid NOT NULL,
  renewed_at timestamptz NOT NULL,
  expires_at timestamptz NOT NULL,
  lease text NOT NULL,
  CONSTRAINT idempotency_one_row_for_a_lease PRIMARY KEY (lease, scope)
);
