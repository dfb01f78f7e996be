-- Deletes all that is kept of jobs in any state, and returns their IDs. One whose execution is at work
-- keeps its group, and nothing else, until that attempt ends.
CREATE OR REPLACE FUNCTION idempotency_erase(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  ids CONSTANT bigint[] := ARRAY(SELECT jsonb_array_elements(request -> 'ids')::bigint);
  earlier CONSTANT json := idempotency_lock_and_recall(in_queue, request);
  job idempotency_jobs;
  past record;
  erased bigint[] := '{}';
BEGIN
  IF earlier IS NOT NULL THEN
    RETURN earlier;
  END IF;

  FOR job IN SELECT * FROM idempotency_jobs WHERE id = ANY (ids) AND queue = in_queue LOOP
    PERFORM idempotency_give_up(job, 'erased');
    erased := array_append(erased, job.id);
  END LOOP;
  UPDATE idempotency_jobs SET
    labels = '{"key":"erased"}', payload = E'{"json":{}\t}', message = NULL, log = NULL, merged = NULL,
    checkpoint_parts = 0, progress = NULL, result = NULL
  WHERE id = ANY (erased) AND queue = in_queue;
  DELETE FROM idempotency_parts AS parts WHERE parts.job = ANY (erased) AND queue = in_queue;
  DELETE FROM idempotency_checkpoint_parts AS parts WHERE parts.job = ANY (erased) AND queue = in_queue;

  WITH gone AS (DELETE FROM idempotency_history WHERE id = ANY (ids) AND queue = in_queue RETURNING id, bytes)
  SELECT coalesce(array_agg(id), '{}') AS ids, coalesce(sum(bytes), 0) AS bytes INTO past FROM gone;
  UPDATE idempotency_queues SET kept = kept - cardinality(past.ids), kept_bytes = kept_bytes - past.bytes
  WHERE queue = in_queue;
  erased := erased || past.ids;
  RETURN idempotency_keep_receipt(request ->> 'receipt', to_json(erased));
END $$;
