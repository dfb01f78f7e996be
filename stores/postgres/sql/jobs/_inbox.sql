-- Deletes a route's requests if all of them are still there, and says whether they were. The caller holds the queue's lock.
CREATE OR REPLACE FUNCTION idempotency_take_from_inbox(in_queue uuid, asked jsonb) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
  addresses CONSTANT tid[] := ARRAY(
    SELECT (
      SELECT ctid FROM idempotency_inbox
      WHERE queue = in_queue AND route = (asked ->> 'route')::uuid AND id = listed::bigint
    )
    FROM jsonb_array_elements_text(asked -> 'ids') AS listed
  );
BEGIN
  IF array_position(addresses, NULL) IS NOT NULL THEN
    RETURN false;
  END IF;
  DELETE FROM idempotency_inbox WHERE ctid = ANY (addresses);
  RETURN true;
END $$;
