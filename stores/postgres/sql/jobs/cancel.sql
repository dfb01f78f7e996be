-- Gives jobs up in any state, and returns their IDs. One whose execution is at work keeps its group
-- until that attempt ends, and is deleted then.
CREATE OR REPLACE FUNCTION idempotency_cancel(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  earlier json;
  job idempotency_jobs;
  cancelled bigint[] := '{}';
BEGIN
  PERFORM idempotency_lock_queue(in_queue);
  earlier := idempotency_receipt(request ->> 'receipt');
  IF earlier IS NOT NULL THEN
    RETURN earlier;
  END IF;

  FOR job IN
    SELECT * FROM idempotency_jobs WHERE queue = in_queue
      AND id = ANY (ARRAY(SELECT jsonb_array_elements(request -> 'ids')::bigint))
  LOOP
    IF (SELECT NOT suspended FROM idempotency_runs WHERE queue = in_queue AND id = job.run FOR UPDATE)
    THEN
      UPDATE idempotency_jobs SET finished = true WHERE id = job.id AND queue = in_queue;
    ELSE
      PERFORM idempotency_drop(in_queue, ARRAY[job.id]);
      DELETE FROM idempotency_runs WHERE queue = in_queue AND id = job.run
        AND NOT EXISTS (SELECT FROM idempotency_jobs WHERE run = job.run);
    END IF;
    cancelled := array_append(cancelled, job.id);
  END LOOP;

  RETURN idempotency_keep_receipt(request ->> 'receipt', to_json(cancelled));
END $$;
