-- Lets events come again as new, and returns those that were remembered. They still find their jobs.
CREATE OR REPLACE FUNCTION idempotency_forget_events(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  digests CONSTANT uuid[] := ARRAY(SELECT jsonb_array_elements_text(request -> 'events')::uuid);
  earlier json;
  forgotten text[];
BEGIN
  PERFORM idempotency_lock_queue(in_queue);
  earlier := idempotency_receipt(request ->> 'receipt');
  IF earlier IS NOT NULL THEN
    RETURN earlier;
  END IF;

  WITH changed AS (
    UPDATE idempotency_events SET outlived = true, expires_at = now()
    WHERE digest = ANY (digests) AND queue = in_queue AND (outlived OR expires_at <= now()) IS NOT TRUE
    RETURNING digest
  )
  SELECT coalesce(array_agg(replace(digest::text, '-', '')), '{}') INTO forgotten FROM changed;
  RETURN idempotency_keep_receipt(request ->> 'receipt', to_json(forgotten));
END $$;
