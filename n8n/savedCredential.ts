import type { FunctionsBase, IWorkflowExecuteAdditionalData } from 'n8n-workflow';

/**
 * A node's credential as it is saved, with any expressions unevaluated. It costs one query of n8n's
 * database, where `getCredentials` also builds a sandbox. Gives nothing if there is none.
 */
export async function savedCredential(
	context: Pick<FunctionsBase, 'getNode'>,
	type: string,
): Promise<Record<string, unknown> | undefined> {
	const node = context.getNode();
	const chosen = node.credentials?.[type];
	if (!chosen) return undefined;
	const { additionalData } = context as unknown as {
		additionalData: IWorkflowExecuteAdditionalData;
	};
	const helper = additionalData.credentialsHelper;
	const asker = { data: {}, node, source: null };
	try {
		return await helper.getDecrypted(additionalData, chosen, type, 'trigger', asker, true);
	} catch (error) {
		if ((error as Error).constructor.name === 'CredentialNotFoundError') return undefined;
		throw error;
	}
}
