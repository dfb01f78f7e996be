-- Counts the running and the interrupted claims that are olderThanMs, and dates the oldest of each.
CREATE OR REPLACE FUNCTION idempotency_count_claims(in_scope uuid, request jsonb) RETURNS json
LANGUAGE plpgsql AS $$
DECLARE
  newest CONSTANT timestamptz := idempotency_ago(request -> 'olderThanMs');
BEGIN
  RETURN json_strip_nulls(json_build_object(
    'running', (
      SELECT json_build_object('count', count(*), 'oldestAt', idempotency_ms(min(claimed_at)))
      FROM idempotency_claims WHERE scope = in_scope AND state = 'running' AND claimed_at <= newest
    ),
    'interrupted', (
      SELECT json_build_object('count', count(*), 'oldestAt', idempotency_ms(min(claimed_at)))
      FROM idempotency_claims WHERE scope = in_scope AND state = 'interrupted' AND claimed_at <= newest
    )
  ));
END $$;
