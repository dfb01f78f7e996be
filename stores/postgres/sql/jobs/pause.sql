-- Pauses or resumes a queue, or one of its tenants. Resuming also lifts a hold.
CREATE OR REPLACE FUNCTION idempotency_pause(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  pauses CONSTANT boolean := request -> 'paused';
BEGIN
  PERFORM idempotency_lock_queue(in_queue);
  IF NOT request ? 'tenant' THEN
    UPDATE idempotency_queues SET paused = pauses, held_until = CASE WHEN pauses THEN held_until END
    WHERE queue = in_queue;
  ELSIF pauses THEN
    PERFORM idempotency_hold_tenant(in_queue, request -> 'tenant', 'infinity');
  ELSE
    UPDATE idempotency_tenants SET blocked_until = NULL, name = NULL
    WHERE tenant = (request -> 'tenant' ->> 'id')::uuid AND queue = in_queue;
  END IF;
  RETURN NULL;
END $$;
