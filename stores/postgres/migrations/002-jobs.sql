-- Every step that changes a queue's jobs locks this row first, so those steps run one at a time.
CREATE TABLE idempotency_queues (
  queue uuid PRIMARY KEY,
  -- Numbers jobs, and places in line.
  last_id bigint NOT NULL DEFAULT 0,
  paused boolean NOT NULL DEFAULT false,
  held_until timestamptz
);

-- A job that is done is deleted. labels, payload, message and executions are JSON text that is
-- never parsed here.
CREATE TABLE idempotency_jobs (
  id bigint NOT NULL,
  queue uuid NOT NULL,
  lane uuid,
  -- Its place in line, in its lane and among ready jobs of its priority.
  place bigint NOT NULL,
  enqueued_at timestamptz NOT NULL,
  due_at timestamptz NOT NULL,
  died_at timestamptz,
  priority integer NOT NULL,
  attempts integer NOT NULL DEFAULT 0,
  -- How many newcomers a debounced job stands for.
  arrivals integer NOT NULL DEFAULT 1,
  bytes integer NOT NULL,
  -- False for a job without a lane, and for a dead one that has let its lane move on.
  in_lane boolean NOT NULL,
  blocks_lane boolean NOT NULL,
  -- Never started, nor closed as full.
  is_open boolean NOT NULL DEFAULT true,
  -- To be taken in an execution of its own.
  solo boolean NOT NULL DEFAULT false,
  -- Completed by an earlier attempt while this one runs; deleted when this one ends.
  finished boolean NOT NULL DEFAULT false,
  state text NOT NULL,
  rule text NOT NULL,
  run text,
  reason text,
  message text,
  executions text[] NOT NULL DEFAULT '{}',
  labels text NOT NULL,
  payload text NOT NULL,
  CONSTRAINT idempotency_one_job_for_an_id PRIMARY KEY (id, queue),
  CONSTRAINT idempotency_only_a_running_job_has_a_run CHECK ((state = 'running') = (run IS NOT NULL))
);

-- One small index for each question, so that no step reads jobs that it cannot use.
CREATE INDEX idempotency_jobs_ready ON idempotency_jobs (queue, priority DESC, place)
  WHERE state = 'ready';
CREATE INDEX idempotency_jobs_delayed ON idempotency_jobs (queue, due_at, id)
  WHERE state = 'delayed';
CREATE INDEX idempotency_jobs_running ON idempotency_jobs (run) WHERE run IS NOT NULL;
CREATE INDEX idempotency_jobs_dead ON idempotency_jobs (queue, died_at, id)
  WHERE died_at IS NOT NULL;
CREATE INDEX idempotency_jobs_in_lane ON idempotency_jobs (queue, lane, place) WHERE in_lane;
CREATE UNIQUE INDEX idempotency_one_replaceable_dead_job_in_a_lane ON idempotency_jobs (lane, queue)
  WHERE state = 'dead' AND rule = 'replace';

-- The payloads that a job has collected after its first.
CREATE TABLE idempotency_parts (
  job bigint NOT NULL,
  queue uuid NOT NULL,
  arrival integer NOT NULL,
  payload text NOT NULL,
  PRIMARY KEY (job, queue, arrival)
);

-- An execution that holds jobs. It takes one slot of the queue's concurrency.
CREATE TABLE idempotency_runs (
  queue uuid NOT NULL,
  started_at timestamptz NOT NULL,
  expires_at timestamptz NOT NULL,
  waited boolean NOT NULL DEFAULT false,
  id text NOT NULL,
  token text NOT NULL,
  policy jsonb NOT NULL,
  PRIMARY KEY (queue, id)
);

CREATE TABLE idempotency_events (
  digest uuid NOT NULL,
  queue uuid NOT NULL,
  job bigint NOT NULL,
  expires_at timestamptz,
  CONSTRAINT idempotency_one_job_for_an_event PRIMARY KEY (digest, queue)
);
CREATE INDEX idempotency_events_expiring ON idempotency_events (expires_at)
  WHERE expires_at IS NOT NULL;

-- Starts that still count against a rate limit.
CREATE TABLE idempotency_starts (
  queue uuid NOT NULL,
  expires_at timestamptz NOT NULL,
  jobs integer NOT NULL
);
CREATE INDEX idempotency_starts_of_queue ON idempotency_starts (queue, expires_at);

-- Replies, kept for a while for a step that is sent again.
CREATE TABLE idempotency_receipts (
  expires_at timestamptz NOT NULL,
  receipt text PRIMARY KEY,
  reply json NOT NULL
);
CREATE INDEX idempotency_receipts_expiring ON idempotency_receipts (expires_at);

-- The names and labels of scopes and queues, as JSON text.
CREATE TABLE idempotency_names (
  catalog uuid NOT NULL,
  id uuid NOT NULL,
  entry text NOT NULL,
  PRIMARY KEY (catalog, id)
);
