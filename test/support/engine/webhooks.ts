import type { IncomingMessage } from 'node:http';
import { buffer, text } from 'node:stream/consumers';

import type { InProcessApi } from './api';
import type { Runner } from './runner';

interface Response {
	statusCode: number;
	body?: unknown;
}

/** Answers a request as n8n's main process does. Gives nothing if the node has answered itself. */
export async function answer(
	runner: Runner,
	api: InProcessApi,
	request: any,
	response: unknown,
): Promise<Response | undefined> {
	const [, kind, path] = /^\/([\w-]+)\/([^?]*)/.exec(request.url)!;
	if (kind === 'webhook-waiting') {
		void runner.resume(path, await itemsIn(request));
		return { statusCode: 200 };
	}
	if (kind === 'form-waiting') return await submitForm(runner, path.split('/')[0], request);
	const isTest = kind === 'webhook-test';
	const hasPath = ({ parameters }: any) =>
		[parameters.path, `${parameters.path}/metrics`].includes(path);
	const id = [...(isTest ? api.listening : api.active).keys()].find((each) =>
		runner.workflows.get(each).nodes.some(hasPath),
	);
	if (!id) return { statusCode: 404, body: { message: `No webhook is published at ${path}` } };

	const workflow = runner.workflow(id);
	const node = Object.values<any>(workflow.nodes).find(hasPath);
	if (node.type.startsWith('n8n-nodes-base.'))
		return await runFromWebhookNode(runner, id, node, await itemsIn(request));

	const { core, nodeTypes, load } = runner.modules;
	const mode = isTest ? 'manual' : 'webhook';
	if (!node.parameters.options?.binaryData)
		await load('n8n/dist/middlewares/body-parser').parseBody(request);
	const data = { ...runner.additionalData(id, mode), httpRequest: request, httpResponse: response };
	const webhookDescription = { name: node.parameters.path === path ? 'default' : 'metrics' };
	const context = new core.WebhookContext(
		workflow,
		node,
		data,
		mode,
		{ webhookDescription },
		[],
		null,
	);
	const { workflowData } = await nodeTypes.getByName(node.type).webhook.call(context);
	if (!workflowData) return undefined;
	api.listening.delete(id);
	runner.start(id, mode, runner.dataFrom(node, workflowData[0]));
	return undefined;
}

/** For the form of a Wait node in a workflow that was given as JSON. */
async function submitForm(runner: Runner, id: string, request: any): Promise<Response> {
	const sent = await new globalThis.Response(await buffer(request), {
		headers: request.headers,
	}).formData();
	const { formFields } = runner.executions.get(id)!.source.nodes[1].parameters;
	const json = Object.fromEntries(
		formFields.values.map(({ fieldLabel }: any, at: number) => [
			fieldLabel,
			sent.get(`field-${at}`),
		]),
	);
	const items = [{ json: { ...json, submittedAt: new Date().toJSON() } }];
	// n8n answers a form with nothing, unless a Respond to Webhook node gives the answer.
	return await new Promise((onResponse, reject) => {
		runner.resume(id, items, { onResponse }).then(() => onResponse({ statusCode: 200 }), reject);
	});
}

async function itemsIn(request: IncomingMessage): Promise<object[]> {
	const body = JSON.parse((await text(request)) || '{}');
	const [webhookUrl, search] = request.url!.split('?');
	const query = Object.fromEntries(new URLSearchParams(search));
	const json = { headers: { ...request.headers }, params: {}, query, body };
	return [{ json: { ...json, webhookUrl, executionMode: 'production' } }];
}

async function runFromWebhookNode(
	runner: Runner,
	id: string,
	node: any,
	items: object[],
): Promise<Response> {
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
