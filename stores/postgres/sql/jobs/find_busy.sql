-- Returns those of the request's queues that have a job which is neither dead nor due later, or a request in an inbox.
-- It locks nothing, so that one queue cannot hold up the look at all others.
CREATE OR REPLACE FUNCTION idempotency_find_busy(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  asked uuid;
  busy text[] := '{}';
BEGIN
  FOR asked IN SELECT jsonb_array_elements_text(request -> 'queues') LOOP
    IF EXISTS (SELECT FROM idempotency_jobs WHERE queue = asked AND state = 'ready')
      OR EXISTS (SELECT FROM idempotency_jobs WHERE queue = asked AND state = 'delayed' AND due_at <= now())
      OR EXISTS (SELECT FROM idempotency_runs WHERE queue = asked)
      OR EXISTS (SELECT FROM idempotency_inbox WHERE queue = asked)
    THEN
      busy := busy || replace(asked::text, '-', '');
    END IF;
  END LOOP;
  RETURN to_json(busy);
END $$;
