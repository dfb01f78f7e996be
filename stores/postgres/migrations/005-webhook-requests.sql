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
