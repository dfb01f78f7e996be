import { keyedApiAt } from '../../core/calls/keyedApis';
import {
	judgeFailure,
	resultOfError,
	resultOfStatus,
	type Request,
} from '../../core/calls/outcome';
import { effectOf, isRefusalInBody } from '../../core/calls/requests';
import { factsOf } from '../../n8n/errorFacts';
import { kindOf } from '../../runtime/calls/nodeKinds';

describe('what became of a request', () => {
	it.each([
		['done', [200, 204, 302]],
		['failed', [401, 408, 409, 425, 429, 500, 503]],
		['refused', [400, 402, 403, 404, 422]],
		['unknown', [502, 504, 524]],
	])('is %s after the statuses %j', (outcome, statuses) => {
		expect(new Set(statuses.map((status) => resultOfStatus(status).outcome))).toEqual(
			new Set([outcome]),
		);
	});

	it.each([
		['failed', { cause: { code: 'ENOTFOUND' } }],
		['failed', { httpCode: 'ECONNREFUSED' }],
		['failed', { code: 'ETIMEDOUT', syscall: 'connect' }],
		['failed', { code: 'DEPTH_ZERO_SELF_SIGNED_CERT' }],
		['unknown', { code: 'ETIMEDOUT' }],
		['unknown', { statusCode: 200, code: 'ECONNRESET' }],
		['failed', { cause: { responseCode: 451, code: 'EMESSAGE' } }],
		['refused', { cause: { responseCode: 550, code: 'EENVELOPE' } }],
		['failed', { cause: { severity: 'ERROR', code: '40P01' } }],
		['refused', { cause: { severity: 'ERROR', code: '23505' } }],
		['unknown', { cause: { severity: 'FATAL', code: '57P01' } }],
		['refused', { name: 'ExpressionError' }],
		[undefined, { message: 'connect ECONNREFUSED 400' }],
	])('is %s after the error %j', (outcome, error) => {
		expect(resultOfError(factsOf(error))?.outcome).toBe(outcome);
	});

	it("is a refusal if Slack's answer says so, and no other's", () => {
		const body = { ok: false, error: 'channel_not_found' };
		const hosts = ['slack.com', 'example.com'];
		expect(hosts.map((host) => isRefusalInBody(new URL(`https://${host}/api`), body))).toEqual([
			true,
			false,
		]);
	});
});

describe('a call that has not succeeded', () => {
	const request = (isSafe: boolean, status?: number): Request => ({
		...{ label: 'POST example.com', isWrite: true, isSafe },
		result: status ? resultOfStatus(status) : undefined,
	});
	it.each([
		['failed', 'a safe write with no answer', [request(true)]],
		['unknown', 'another write with no answer', [request(false)]],
		['refused', 'a safe write, and a refusal', [request(true, 200), request(false, 400)]],
		['partly_done', 'a write, and a failure', [request(false, 200), request(true, 500)]],
		[
			'unknown',
			'a write in doubt among others',
			[request(false, 200), request(false, 504), request(false, 400)],
		],
	])('is %s after %s', (outcome, _what, requests) => {
		expect(judgeFailure(requests, 'failed').outcome).toBe(outcome);
	});
});

it.each([
	['POST', 'https://api.openai.com/v1/responses', 'model', undefined],
	['POST', 'https://example.com/v1/responses', 'write', undefined],
	['POST', 'https://example.com/v1/embeddings', 'model', undefined],
	['POST', 'https://example.com/openai/deployments/small/embeddings', 'model', undefined],
	['POST', 'https://example.com/v1/documents/1/embeddings', 'write', undefined],
	['POST', 'https://oauth2.googleapis.com/token', 'read', undefined],
	['PATCH', 'https://api.stripe.com/v1/charges', 'write', undefined],
	['POST', 'https://api.stripe.com/v1/charges', 'write', 'Idempotency-Key'],
	['POST', 'https://api.stripe.com.example.com/v1/charges', 'write', undefined],
	['POST', 'https://api-m.paypal.com/v2/checkout/orders/1/capture', 'write', 'PayPal-Request-Id'],
	['POST', 'https://api-m.paypal.com/v2/checkout/orders/1/track', 'write', undefined],
])('%s %s is a %s, with the key header %s', (method, address, effect, header) => {
	const url = new URL(address);
	expect([effectOf(method, url), keyedApiAt(method, url)?.header]).toEqual([effect, header]);
});

it.each([
	['watched', { jsCode: '// require("pg") is required\nreturn "require(1)"' }],
	['watched', { jsCode: 'return require("node:crypto").randomUUID()' }],
	['unseen', { jsCode: 'await require("pg").query()' }],
	['unseen', { jsCode: 'const load = require; load("pg")' }],
	['unseen', { jsCode: 'await import($json.name)' }],
	['watched', { language: 'pythonNative', pythonCode: 'import json, re\nreturn []' }],
	['unseen', { language: 'pythonNative', pythonCode: 'import json, requests' }],
])('the work of a Code node is %s with %j', (kind, parameters) => {
	expect(kindOf({ type: 'n8n-nodes-base.code', parameters } as never)).toBe(kind);
});
