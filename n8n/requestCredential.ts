import type { ICredentialDataDecryptedObject, IExecuteData, IWebhookFunctions } from 'n8n-workflow';

interface Internals {
	_getCredentials?(
		type: string,
		executeData: IExecuteData,
		input: [],
	): Promise<ICredentialDataDecryptedObject>;
}

/**
 * Reads a credential during a webhook's request, with all of n8n's checks. A webhook's `getCredentials` builds a
 * sandbox for the expressions that the credential might have. Asked as in an execution, n8n uses the request's own.
 */
export async function readCredential(
	context: IWebhookFunctions,
	type: string,
): Promise<ICredentialDataDecryptedObject> {
	const asInExecution = Object.create(context, {
		runExecutionData: { value: { resultData: { runData: {} } } },
	}) as Internals;
	const executeData = { data: {}, node: context.getNode(), source: null };
	return await (asInExecution._getCredentials?.(type, executeData, []) ??
		context.getCredentials(type));
}
