-- Returns the next unfinished claims of a list that have been in it for olderThanMs.
CREATE OR REPLACE FUNCTION idempotency_list_claims(in_scope uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  list CONSTANT text := request ->> 'list';
  listed json;
BEGIN
  -- Planned each time, since each list has an index of its own.
  EXECUTE format(
    $query$
      SELECT to_json(ARRAY(
        SELECT json_build_object(
          'at', idempotency_ms(%1$I), 'digest', replace(digest::text, '-', ''), 'key', key,
          'record', idempotency_describe(claim, $6)
        )
        FROM idempotency_claims AS claim
        WHERE scope = $1 AND state = %2$L AND (%1$I, digest) > ($2, $3) AND %1$I <= $4
        ORDER BY %1$I, digest LIMIT $5
      ))
    $query$,
    CASE list WHEN 'turns' THEN 'turn_at' ELSE 'claimed_at' END,
    CASE list WHEN 'running' THEN 'running' ELSE 'interrupted' END
  ) INTO listed USING
    in_scope, idempotency_at(request #> '{after,at}'), (request #>> '{after,digest}')::uuid,
    idempotency_ago(request -> 'olderThanMs'), (request -> 'limit')::integer,
    (request -> 'withInput')::boolean;
  RETURN listed;
END $$;
