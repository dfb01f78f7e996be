-- Deletes up to `most` of the requests that a queue's routes had received by `until`. Says whether there may be more.
CREATE OR REPLACE FUNCTION idempotency_erase_inbox(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  most CONSTANT integer := request -> 'most';
  erased integer;
BEGIN
  PERFORM idempotency_lock_queue(in_queue);
  DELETE FROM idempotency_inbox WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM idempotency_inbox
    WHERE queue = in_queue AND idempotency_ms(received_at) <= (request -> 'until')::bigint LIMIT most
  ));
  GET DIAGNOSTICS erased = ROW_COUNT;
  RETURN to_json(erased = most);
END $$;
