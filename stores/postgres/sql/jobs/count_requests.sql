-- Returns the counts of a queue's webhook requests, or null if it has had none.
CREATE OR REPLACE FUNCTION idempotency_count_requests(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
BEGIN
  RETURN (
    SELECT json_strip_nulls(json_build_object(
      'filtered', filtered, 'refused', refused,
      'run', CASE WHEN run_count > 0 THEN json_build_object(
        'count', run_count, 'since', idempotency_ms(run_since), 'lastAt', idempotency_ms(run_last_at),
        'reason', run_reason
      ) END
    ))
    FROM idempotency_requests WHERE queue = in_queue
  );
END $$;
