-- Lets the queue operations that are under way finish first, so that none deadlocks with this.
LOCK TABLE idempotency_queues IN EXCLUSIVE MODE;

-- By state and not by died_at, so that a plan cannot take the index of all dead jobs in its place.
CREATE INDEX idempotency_jobs_dead_in_lane ON idempotency_jobs (lane, queue, died_at, id)
  WHERE state = 'dead' AND lane IS NOT NULL;

-- The claims of one batch share an entry's key, so a look for lapses can skip a live batch whole.
-- With LIKE, so that the planner never swaps this index and the other one of running claims.
CREATE INDEX idempotency_claims_deadlines ON idempotency_claims (scope, lease_until, lease)
  WHERE state LIKE 'running';

-- The event ID has expired and no longer marks duplicates, but still finds its job.
ALTER TABLE idempotency_events ADD COLUMN outlived boolean NOT NULL DEFAULT false;

-- After the slow statements, because from here on renewals wait for the commit.
-- A suspended run's execution is parked in a Wait on that n8n instance. It takes no slot.
ALTER TABLE idempotency_runs
  ADD COLUMN suspended boolean NOT NULL DEFAULT false,
  ADD COLUMN instance text;
UPDATE idempotency_runs SET suspended = true WHERE waited;
CREATE INDEX idempotency_runs_expiring ON idempotency_runs (queue, suspended, expires_at);

-- A job's checkpoint is its parts in order, and progress says where that resumes. Both are JSON text.
CREATE TABLE idempotency_checkpoint_parts (
  job bigint NOT NULL,
  queue uuid NOT NULL,
  place integer NOT NULL,
  part text NOT NULL,
  PRIMARY KEY (job, queue, place)
);
ALTER TABLE idempotency_jobs
  ADD COLUMN checkpoint_parts integer NOT NULL DEFAULT 0,
  ADD COLUMN progress text;
-- The number of the run's latest checkpoint write.
ALTER TABLE idempotency_runs ADD COLUMN last_write integer NOT NULL DEFAULT 0;

-- From here on, version is the oldest format whose code can still use this schema.
ALTER TABLE idempotency_format ADD COLUMN applied integer;
