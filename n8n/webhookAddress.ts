import { NodeHelpers, type FunctionsBase } from 'n8n-workflow';

/** A node's production URL in two parts: n8n's public address, and the path that n8n serves behind any proxy. */
export function webhookAddressOf(
	context: Pick<FunctionsBase, 'getNode' | 'getWorkflow'>,
	typedPath: string,
	/** For the editor's requests, whose node has none. */
	webhookId?: string,
): { n8nUrl: string; path: string } {
	const { webhookBaseUrl } = (context as unknown as { additionalData: { webhookBaseUrl: string } })
		.additionalData;
	const endpoint = `/${process.env.N8N_ENDPOINT_WEBHOOK || 'webhook'}`;
	const own = NodeHelpers.getNodeWebhookPath(
		context.getWorkflow().id ?? '',
		{ webhookId, ...context.getNode() },
		typedPath.trim().replace(/^\/|\/$/g, ''),
		true,
	);
	return { n8nUrl: webhookBaseUrl.slice(0, -endpoint.length), path: `${endpoint}/${own}` };
}
