import type { IWebhookDescription } from 'n8n-workflow';

import { SENDERS } from '../../core/senders/senders';
import { HANDSHAKE_METHODS } from './otherParts';

const WITH_GET = Object.entries(SENDERS).flatMap(([id, { usesGet }]) => (usesGet ? id : []));

export const address: IWebhookDescription = {
	name: 'default',
	httpMethod: `={{ ${JSON.stringify(WITH_GET)}.includes($parameter.sender) ? ['POST', 'GET'] : ($parameter.handshake ?? 'none') === 'none' ? $parameter.httpMethod ?? 'POST' : [$parameter.httpMethod].concat(${JSON.stringify(HANDSHAKE_METHODS)}.filter((each) => each !== $parameter.httpMethod)) }}`,
	path: '={{ $parameter.path }}',
	isFullPath: true,
	responseMode: 'onReceived',
};
