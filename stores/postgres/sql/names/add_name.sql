-- Adds a name to a catalog.
CREATE OR REPLACE FUNCTION idempotency_add_name(in_catalog uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO idempotency_names VALUES (in_catalog, (request ->> 'id')::uuid, request ->> 'name')
  ON CONFLICT DO NOTHING;
  RETURN NULL;
END $$;
