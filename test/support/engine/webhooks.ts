import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';

import type { Runner } from './runner';

interface Response {
	statusCode: number;
	body?: unknown;
}

/** Answers a request to a Webhook or Wait node as n8n's main process does. */
export async function answer(
	runner: Runner,
	published: Iterable<string>,
	request: IncomingMessage,
): Promise<Response> {
	const [, kind, path] = /^\/([\w-]+)\/([^?]*)/.exec(request.url!)!;
	const body = JSON.parse((await text(request)) || '{}');
	const json = { headers: { ...request.headers }, params: {}, query: {}, body };
	const items = [{ json: { ...json, webhookUrl: request.url, executionMode: 'production' } }];
	if (kind === 'webhook-waiting') {
		void runner.resume(path, items);
		return { statusCode: 200 };
	}
	const hasPath = ({ parameters }: any) => parameters.path === path;
	const id = [...published].find((each) => runner.workflows.get(each).nodes.some(hasPath));
	if (!id) return { statusCode: 404, body: { message: `No webhook is published at ${path}` } };

	const node = Object.values<any>(runner.workflow(id).nodes).find(hasPath);
	const { responseMode, responseData } = node.parameters;
	return await new Promise((onResponse, reject) => {
		const { ended } = runner.start(id, 'webhook', runner.dataFrom(node, items), {
			onResponse: responseMode === 'responseNode' ? onResponse : undefined,
		});
		if (responseMode === 'onReceived') onResponse({ statusCode: 200 });
		ended
			.then(async ({ data }) => await finalResponse(runner, data.resultData, responseData))
			.then(onResponse, reject);
	});
}

async function finalResponse(
	{ modules }: Runner,
	{ error, runData, lastNodeExecuted }: any,
	responseData?: string,
): Promise<Response> {
	if (error) return { statusCode: 500 };
	const task = runData[lastNodeExecuted]?.at(-1);
	if (!responseData || !task) return { statusCode: 200 };
	const { ok, result } = await modules
		.load('n8n/dist/webhooks/webhook-last-node-response-extractor')
		.extractWebhookLastNodeResponse(responseData, task, false, {});
	return ok ? { statusCode: 200, body: result.body } : { statusCode: 500 };
}
