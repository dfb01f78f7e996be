import type { IWebhookDescription } from 'n8n-workflow';

import { WEBHOOK_SENDERS } from '../../core/webhooks/senders';

const WITH_GET = Object.entries(WEBHOOK_SENDERS).flatMap(([id, { usesGet }]) =>
	usesGet ? id : [],
);

type Parameters = Partial<Record<string, string>>;

/** Each as an expression, and as a function that n8n 2 calls instead, which is much quicker. */
const resolvers = {
	httpMethod: {
		template: `={{ ${JSON.stringify(WITH_GET)}.includes($parameter.sender) ? ['POST', 'GET'] : $parameter.httpMethod ?? 'POST' }}`,
		resolve: ({ sender = '', httpMethod = 'POST' }: Parameters) =>
			WITH_GET.includes(sender) ? ['POST', 'GET'] : httpMethod,
	},
	path: { template: '={{ $parameter.path }}', resolve: ({ path }: Parameters) => path },
};

export const address: IWebhookDescription = {
	name: 'default',
	httpMethod: resolvers.httpMethod.template,
	path: resolvers.path.template,
	isFullPath: true,
	responseMode: 'onReceived',
	[Symbol.for('n8n.webhookDescriptionResolvers')]: resolvers,
};
