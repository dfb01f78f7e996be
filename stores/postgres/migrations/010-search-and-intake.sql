-- The verified requests that an intake server has stored, until the trigger of their route makes jobs of them.
CREATE TABLE idempotency_inbox (
  queue uuid NOT NULL,
  route uuid NOT NULL,
  id bigint GENERATED ALWAYS AS IDENTITY,
  received_at timestamptz NOT NULL DEFAULT now(),
  content text NOT NULL,
  PRIMARY KEY (queue, route, id)
);

-- For finding the groups that are stuck.
CREATE INDEX idempotency_jobs_blocked ON idempotency_jobs (queue, due_at, id) WHERE state = 'blocked';
