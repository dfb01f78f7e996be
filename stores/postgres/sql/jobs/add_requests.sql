-- Adds to the counts of a queue's webhook requests. With endsRunAfterMs, ends a run of refusals whose
-- last is that long ago.
CREATE OR REPLACE FUNCTION idempotency_add_requests(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  new_refused CONSTANT bigint := request -> 'refused';
BEGIN
  INSERT INTO idempotency_requests AS existing (queue) VALUES (in_queue)
  ON CONFLICT (queue) DO UPDATE SET refused = existing.refused WHERE false;
  IF idempotency_receipt(request ->> 'receipt') IS NOT NULL THEN
    RETURN NULL;
  END IF;

  UPDATE idempotency_requests SET run_count = 0, run_since = NULL, run_last_at = NULL, run_reason = NULL
  WHERE queue = in_queue
    AND idempotency_ms(run_last_at) + (request -> 'endsRunAfterMs')::bigint <= idempotency_ms(now());
  UPDATE idempotency_requests SET
    filtered = filtered + (request -> 'filtered')::bigint, refused = refused + new_refused,
    run_count = run_count + new_refused,
    run_since = coalesce(run_since, CASE WHEN new_refused > 0 THEN now() END),
    run_last_at = CASE WHEN new_refused > 0 THEN now() ELSE run_last_at END,
    run_reason = coalesce(request ->> 'reason', run_reason)
  WHERE queue = in_queue;
  PERFORM idempotency_keep_receipt(request ->> 'receipt', 'true');
  RETURN NULL;
END $$;
