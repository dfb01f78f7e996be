-- Sets the limits of a queue's history, if the request has any, and deletes some of what passes them.
-- Returns whether there may be more to delete.
CREATE OR REPLACE FUNCTION idempotency_keep_history(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  own idempotency_queues;
BEGIN
  PERFORM idempotency_lock_queue(in_queue);
  UPDATE idempotency_queues SET history = request -> 'limits'
  WHERE queue = in_queue AND request ? 'limits' AND history IS DISTINCT FROM request -> 'limits';
  SELECT * INTO own FROM idempotency_queues WHERE queue = in_queue;
  RETURN to_json(idempotency_trim_history(own, 2000));
END $$;
