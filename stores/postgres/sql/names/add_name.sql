-- Adds a name to a catalog, or changes its label unless ifAbsent is set.
CREATE OR REPLACE FUNCTION idempotency_add_name(in_catalog uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO idempotency_names AS existing
  VALUES (in_catalog, (request ->> 'id')::uuid, request ->> 'entry')
  ON CONFLICT (catalog, id) DO UPDATE SET entry = excluded.entry
  WHERE existing.entry <> excluded.entry AND (request -> 'ifAbsent')::boolean IS NOT TRUE;
  RETURN NULL;
END $$;
