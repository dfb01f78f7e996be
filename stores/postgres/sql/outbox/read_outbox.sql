-- Returns every queue name in the outbox as it was typed, and the first rows under the given names, up to
-- `limit` of them or payloads of `mostBytes`. Times and lengths of time are in milliseconds.
-- STABLE, so that both come from one snapshot.
CREATE OR REPLACE FUNCTION idempotency_read_outbox(unused uuid, request jsonb) RETURNS json
LANGUAGE plpgsql STABLE SET enable_sort = off SET enable_bitmapscan = off AS $$
DECLARE
  most CONSTANT integer := request -> 'limit';
  stored idempotency_outbox;
  payload text;
  total_bytes bigint := 0;
  found_rows json[] := '{}';
BEGIN
  FOR stored IN
    SELECT own.* FROM jsonb_array_elements_text(request -> 'names') AS name, LATERAL (
      SELECT * FROM idempotency_outbox WHERE queue = name ORDER BY id LIMIT most
    ) AS own
    ORDER BY id LIMIT most
  LOOP
    payload := stored.payload;
    found_rows := array_append(found_rows, json_strip_nulls(json_build_object(
      'id', stored.id::text, 'queue', stored.queue, 'eventId', stored.event_id, 'payload', payload,
      'group', stored.group_key, 'tenant', stored.tenant, 'version', stored.version, 'mode', stored.mode,
      'priority', stored.priority, 'blockOnDead', stored.block_on_dead,
      'runAt', extract(epoch FROM stored.run_at) * 1000, 'delayMs', extract(epoch FROM stored.delay) * 1000,
      'quietMs', extract(epoch FROM stored.quiet_period) * 1000, 'keepMs', extract(epoch FROM stored.remember_for) * 1000
    )));
    total_bytes := total_bytes + coalesce(octet_length(payload), 0);
    EXIT WHEN total_bytes >= (request -> 'mostBytes')::integer;
  END LOOP;

  RETURN json_build_object('rows', found_rows, 'names', ARRAY(
    -- One step in the index for each name, however many rows wait.
    WITH RECURSIVE names (name) AS (
      SELECT min(queue) FROM idempotency_outbox
      UNION ALL
      SELECT (SELECT min(queue) FROM idempotency_outbox WHERE queue > name) FROM names WHERE name IS NOT NULL
    )
    SELECT name FROM names WHERE name IS NOT NULL
  ));
END $$;
