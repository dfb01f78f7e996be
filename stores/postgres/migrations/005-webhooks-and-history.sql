-- Lets the queue operations that are under way finish first, so that none deadlocks with this.
LOCK TABLE idempotency_queues IN ACCESS EXCLUSIVE MODE;

-- It is installed again with more parameters.
DROP FUNCTION IF EXISTS idempotency_drop(uuid, bigint[]);

-- The webhook requests that became no job. The last four columns describe the present run of refusals.
CREATE TABLE idempotency_requests (
  queue uuid PRIMARY KEY,
  filtered bigint NOT NULL DEFAULT 0,
  refused bigint NOT NULL DEFAULT 0,
  run_count bigint NOT NULL DEFAULT 0,
  run_since timestamptz,
  run_last_at timestamptz,
  run_reason text
);

-- The queue's limits on its history, and how many jobs and bytes of payloads that has.
ALTER TABLE idempotency_queues
  ADD COLUMN history jsonb,
  ADD COLUMN kept bigint NOT NULL DEFAULT 0,
  ADD COLUMN kept_bytes bigint NOT NULL DEFAULT 0,
  -- None of those finished before this.
  ADD COLUMN kept_from timestamptz;

ALTER TABLE idempotency_jobs
  -- Of the attempt that is under way.
  ADD COLUMN started_at timestamptz,
  ADD COLUMN duplicates integer NOT NULL DEFAULT 0,
  -- "cancelled" or "erased", if that is why a running job is marked as finished.
  ADD COLUMN ending text,
  -- JSON text for each of the latest attempts that did not finish it.
  ADD COLUMN log text[],
  -- The labels of the latest events that it stands for besides its own.
  ADD COLUMN merged text[];

-- The jobs that have left their queue: done, cancelled, deleted, or replaced by their successor.
CREATE TABLE idempotency_history (
  id bigint NOT NULL,
  queue uuid NOT NULL,
  lane uuid,
  enqueued_at timestamptz NOT NULL,
  started_at timestamptz,
  finished_at timestamptz,
  successor bigint,
  priority integer NOT NULL,
  attempts integer NOT NULL,
  duplicates integer NOT NULL,
  bytes integer NOT NULL,
  state text NOT NULL,
  rule text NOT NULL,
  labels text NOT NULL,
  reason text,
  message text,
  executions text[] NOT NULL,
  log text[],
  merged text[],
  payloads text[],
  CONSTRAINT idempotency_one_finished_job_for_an_id PRIMARY KEY (id, queue)
);
-- Always true, but it keeps a plan for a look-up by ID from taking this index.
CREATE INDEX idempotency_history_finished ON idempotency_history (queue, finished_at, id)
  WHERE finished_at IS NOT NULL;
CREATE INDEX idempotency_history_in_lane ON idempotency_history (lane, queue, id) WHERE lane IS NOT NULL;

-- What has happened in a queue: in all for bucket 0, and else in the five minutes from that time in ms.
CREATE TABLE idempotency_counters (
  queue uuid NOT NULL,
  bucket bigint NOT NULL,
  count bigint NOT NULL,
  name text NOT NULL,
  PRIMARY KEY (queue, bucket, name)
);
