import type { INode } from 'n8n-workflow';

import { CREDENTIAL_TYPES } from '../../core/credentialTypes';
import type { StoreName } from '../../stores/credentials';

/** Equal for nodes that use the same store through the same credential. Holds nothing secret. */
export function storeIdOf(node: INode): string {
	const type = CREDENTIAL_TYPES[node.parameters.store as StoreName];
	return `${type} ${node.credentials?.[type]?.id}`;
}
