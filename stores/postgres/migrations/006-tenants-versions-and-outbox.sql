-- Lets the queue operations that are under way finish first, so that none deadlocks with this.
LOCK TABLE idempotency_queues IN ACCESS EXCLUSIVE MODE;

-- They are installed again with more columns.
DROP FUNCTION IF EXISTS idempotency_tickets(jsonb), idempotency_entrants(jsonb);

-- Tenants take turns in the order of their digests. The jobs that have no tenant share the nil UUID.
ALTER TABLE idempotency_queues
  ADD COLUMN last_tenant uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000';
ALTER TABLE idempotency_jobs
  ADD COLUMN tenant uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000',
  -- What its execution gave, as JSON text, if that was asked for.
  ADD COLUMN result text;
ALTER TABLE idempotency_history ADD COLUMN result text;

-- Negated and not descending, so that a row comparison can go on from any entry.
DROP INDEX idempotency_jobs_ready;
CREATE INDEX idempotency_jobs_ready ON idempotency_jobs (queue, tenant, (-priority), place)
  WHERE state = 'ready';

-- The tenants that may have ready jobs, and those that get no turn for now.
CREATE TABLE idempotency_tenants (
  tenant uuid NOT NULL,
  queue uuid NOT NULL,
  -- Set while it is at its rate limit or held, and infinity while it is paused.
  blocked_until timestamptz,
  -- JSON text, set while it is held or paused.
  name text,
  PRIMARY KEY (tenant, queue)
);
CREATE INDEX idempotency_tenants_in_turn ON idempotency_tenants (queue, tenant) WHERE blocked_until IS NULL;
CREATE INDEX idempotency_tenants_blocked ON idempotency_tenants (queue, blocked_until)
  WHERE blocked_until IS NOT NULL;

-- Starts that still count against a tenant's rate limit.
CREATE TABLE idempotency_tenant_starts (
  tenant uuid NOT NULL,
  queue uuid NOT NULL,
  expires_at timestamptz NOT NULL,
  jobs integer NOT NULL
);
CREATE INDEX idempotency_tenant_starts_of_tenant ON idempotency_tenant_starts (tenant, queue);
CREATE INDEX idempotency_tenant_starts_expiring ON idempotency_tenant_starts (expires_at);

-- A row with a version stands for a group, and has the newest version that the group has accepted.
ALTER TABLE idempotency_events ADD COLUMN version text;

-- Applications insert here, in their own transactions. It has no trigger and no key that they could
-- collide on, and it refuses only a row that could not even be kept as a dead job.
CREATE TABLE idempotency_outbox (
  id bigint GENERATED ALWAYS AS IDENTITY,
  queue text NOT NULL,
  event_id text,
  payload jsonb,
  group_key text,
  tenant text,
  version text,
  mode text,
  priority integer,
  run_at timestamptz,
  delay interval,
  quiet_period interval,
  remember_for interval,
  block_on_dead boolean,
  created_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (queue, id),
  CONSTRAINT idempotency_queue_needs_a_name_of_1_to_256_bytes CHECK (queue ~ '\S' AND octet_length(queue) <= 256),
  CONSTRAINT idempotency_payload_may_have_16_mib_at_most CHECK (octet_length(payload::text) <= 16777216)
);
