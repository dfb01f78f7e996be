-- Counts the outbox rows under the given queue names, and says when the first was inserted.
CREATE OR REPLACE FUNCTION idempotency_count_outbox(unused uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
BEGIN
  RETURN (
    SELECT json_strip_nulls(json_build_object('count', count(*), 'since', idempotency_ms(min(created_at))))
    FROM idempotency_outbox WHERE queue = ANY (ARRAY(SELECT jsonb_array_elements_text(request -> 'names')))
  );
END $$;
