/** The names in n8n of the stores' credentials. */
export const CREDENTIAL_TYPES = { postgres: 'idempotencyPostgres', redis: 'idempotencyRedis' };
