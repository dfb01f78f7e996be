-- The tables stay as they are. This function is installed again with another parameter.
DROP FUNCTION IF EXISTS idempotency_lock_own(uuid, jsonb);
