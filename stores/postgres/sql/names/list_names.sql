-- Returns the names in a catalog.
CREATE OR REPLACE FUNCTION idempotency_list_names(in_catalog uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
BEGIN
  RETURN to_json(ARRAY(SELECT entry FROM idempotency_names WHERE catalog = in_catalog));
END $$;
