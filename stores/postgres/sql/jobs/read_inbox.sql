-- Returns the first requests of a route's inbox, up to `limit` of them or contents of `mostBytes`.
CREATE OR REPLACE FUNCTION idempotency_read_inbox(in_queue uuid, request jsonb) RETURNS json
LANGUAGE plpgsql STABLE SET enable_sort = off SET enable_bitmapscan = off AS $$
BEGIN
  RETURN to_json(ARRAY(
    SELECT json_build_object('id', id::text, 'receivedAt', idempotency_ms(received_at), 'content', content)
    FROM (
      SELECT *, sum(octet_length(content)) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) - octet_length(content) AS bytes_before
      FROM idempotency_inbox WHERE queue = in_queue AND route = (request ->> 'route')::uuid
      ORDER BY id LIMIT (request -> 'limit')::integer
    ) AS page
    WHERE bytes_before < (request -> 'mostBytes')::integer
  ));
END $$;
