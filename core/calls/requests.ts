// What an HTTP request does, as far as its method and address say.

const READS = ['GET', 'HEAD', 'OPTIONS', 'PROPFIND'];
const IDEMPOTENT = ['PUT', 'DELETE'];

/** Hosts and paths at which a POST only asks a model. Many providers share the first few paths. */
const MODELS = [
	/\/chat\/completions$/,
	// Not under a record, as in /documents/1/embeddings, where a POST may store them.
	/(^[^/]+|\/v\d\w*|\/openai|\/deployments\/[^/]+)\/embeddings$/,
	/:(generateContent|streamGenerateContent|embedContent|countTokens)$/,
	/^api\.openai\.com\/v1\/(responses|completions|moderations|audio\/\w+|images\/\w+)$/,
	/^api\.anthropic\.com\/v1\/messages$/,
];

/** Where a node fetches an access token before its real request. */
const LOGINS = [/^oauth2\.googleapis\.com\/token$/, /\/oauth2?\/(v[\d.]+\/)?(access_)?token$/];

export type Effect = 'read' | 'model' | 'idempotent' | 'write';

export function effectOf(method: string, url?: URL): Effect {
	if (READS.includes(method)) return 'read';
	if (IDEMPOTENT.includes(method)) return 'idempotent';
	const address = url ? url.hostname + url.pathname : '';
	if (MODELS.some((pattern) => pattern.test(address))) return 'model';
	return LOGINS.some((pattern) => pattern.test(address)) ? 'read' : 'write';
}

/** Slack answers 200 to a request that it refuses, and says so in the body. */
export function isRefusalInBody(url: URL | undefined, body: unknown): boolean {
	if (url?.hostname !== 'slack.com') return false;
	const { ok, error } = (body ?? {}) as { ok?: unknown; error?: unknown };
	// After these two, a part of the work may have been done.
	return ok === false && error !== 'internal_error' && error !== 'fatal_error';
}
