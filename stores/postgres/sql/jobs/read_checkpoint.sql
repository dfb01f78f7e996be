-- Returns the parts of a job's checkpoint, in order.
CREATE OR REPLACE FUNCTION idempotency_read_checkpoint(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  job_id CONSTANT bigint := request -> 'id';
BEGIN
  RETURN to_json(ARRAY(
    SELECT part FROM idempotency_checkpoint_parts WHERE job = job_id AND queue = in_queue ORDER BY place
  ));
END $$;
