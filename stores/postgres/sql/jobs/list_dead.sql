-- Returns the next dead jobs in the order that they died, stopping early once their payloads are as
-- large as one job may be.
CREATE OR REPLACE FUNCTION idempotency_list_dead(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  with_payloads CONSTANT boolean := request -> 'withPayloads';
BEGIN
  PERFORM idempotency_catch_up(in_queue, request);
  RETURN to_json(ARRAY(
    SELECT (
      SELECT idempotency_describe_job(job, with_payloads) FROM idempotency_jobs AS job
      WHERE id = page.id AND queue = in_queue
    ) FROM (
      SELECT id, died_at, sum(bytes) OVER (ORDER BY died_at, id) - bytes AS bytes_before
      FROM idempotency_jobs
      WHERE queue = in_queue AND died_at IS NOT NULL
        AND (died_at, id) > (idempotency_at(request #> '{after,at}'), (request #> '{after,id}')::bigint)
      ORDER BY died_at, id LIMIT (request -> 'limit')::integer
    ) AS page
    WHERE NOT with_payloads OR bytes_before < (request -> 'maxJobBytes')::integer
    ORDER BY died_at, id
  ));
END $$;
