-- Pauses or resumes a queue. Resuming also lifts a hold.
CREATE OR REPLACE FUNCTION idempotency_pause(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO idempotency_queues AS existing (queue, paused)
  VALUES (in_queue, (request -> 'paused')::boolean)
  ON CONFLICT (queue) DO UPDATE SET
    paused = excluded.paused, held_until = CASE WHEN excluded.paused THEN existing.held_until END;
  RETURN NULL;
END $$;
