import {
	oneClientIsHeldAlone,
	outboxConfirmsSavedOrders,
	reminderComesOnce,
	syncCopiesOnlyChanges,
} from '../support/exampleScenarios';
import { cluster, onSite } from '../support/jest/sites';
import { modelResponse } from '../support/model';
import { basic, LOGIN } from '../support/n8n/dashboard';
import { example } from '../support/n8n/workflow';

describe('the example', () => {
	it.concurrent('outbox', onSite('postgres', outboxConfirmsSavedOrders));

	it.concurrent('sync-changes', onSite('redis', syncCopiesOnlyChanges));

	it.concurrent('many-clients', onSite('redis', oneClientIsHeldAlone));

	it.concurrent('reminders', onSite('postgres', reminderComesOnce));

	it.concurrent(
		'agent-with-tools refunds once and asks its model nothing twice, when a mail fails',
		onSite('postgres', async (site) => {
			const { provider } = site;
			const { api } = cluster;
			const source = example('agent-with-tools');
			const { Chat, Model } = Object.fromEntries(source.nodes.map((node) => [node.name, node]));
			Chat.credentials = { httpBasicAuth: await api.addCredential('httpBasicAuth', LOGIN) };
			Model.credentials = {
				openAiApi: await api.addCredential('openAiApi', { apiKey: 'none', url: provider.url }),
			};
			const flow = await site.deploy(source);
			provider.answer = (call) => {
				if (call.path === '/mails' && provider.at('/mails').length === 1) return { status: 503 };
				if (call.path !== '/responses') return {};
				const mail = { to: 'ann@example.com', text: `Wording ${provider.calls.length}` };
				return modelResponse(call, [[['refund', { order: '1001' }]], [['send_mail', mail]]]);
			};

			const response = await fetch(`${api.url}/webhook/${Chat.webhookId}/chat`, {
				method: 'POST',
				headers: { 'content-type': 'application/json', ...basic() },
				body: JSON.stringify({ action: 'sendMessage', sessionId: 'one', chatInput: 'Refund 1001' }),
			});
			expect(await response.text()).toContain('Your request is kept');
			expect(await site.drained(flow.queueOf('Durable Run'))).toBe(0);
			expect(provider.calls.map(({ path }) => path).join(' ')).toBe(
				'/responses /refunds /responses /mails /mails /responses',
			);
			expect(provider.at('/refunds')[0].body).toEqual({ order: '1001' });
			expect(provider.at('/mails').map(({ body }) => body.text)).toEqual([
				'Wording 3',
				'Wording 3',
			]);
		}),
	);
});
