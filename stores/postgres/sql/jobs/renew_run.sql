-- Extends a run's lease, if the token still holds it. Never shortens it.
CREATE OR REPLACE FUNCTION idempotency_renew_run(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
BEGIN
  UPDATE idempotency_runs SET expires_at = greatest(expires_at, idempotency_in(request -> 'leaseMs'))
  WHERE queue = in_queue AND id = request ->> 'run' AND token = request ->> 'token';
  RETURN NULL;
END $$;
