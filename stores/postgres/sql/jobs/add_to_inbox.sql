-- Appends requests to a route's inbox. It takes no lock on the queue, so no work on jobs holds a sender up.
CREATE OR REPLACE FUNCTION idempotency_add_to_inbox(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  own_route CONSTANT uuid := request ->> 'route';
BEGIN
  -- The same call, sent again while the first is still under way, waits here and then finds its receipt.
  PERFORM pg_advisory_xact_lock(hashtextextended(request ->> 'receipt', 0));
  IF idempotency_receipt(request ->> 'receipt') IS NULL THEN
    INSERT INTO idempotency_inbox (queue, route, content)
    SELECT in_queue, own_route, jsonb_array_elements_text(request -> 'contents');
    PERFORM idempotency_keep_receipt(request ->> 'receipt', 'true');
  END IF;
  RETURN NULL;
END $$;
