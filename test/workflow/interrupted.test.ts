import { cluster, onSite } from '../support/jest/sites';
import { ask, failFirst } from '../support/n8n/pipeline';
import type { Site } from '../support/n8n/site';
import { branch, call, guard, webhook, workflow, type Node } from '../support/n8n/workflow';
import { STORES } from '../support/servers';

/** A guarded call that has failed once for the event 1. */
async function afterFailure(site: Site, chains: string[] = [], nodes: Record<string, Node> = {}) {
	const Guard = guard({ key: '={{ $json.body.id }}', options: { scopeName: 'orders' } });
	const flow = await site.deploy(
		workflow({ Webhook: webhook(), Guard, Work: call('/work'), ...nodes }, [
			'Webhook > Guard > Work',
			...chains,
		]),
	);
	failFirst(site, '/work');
	return { flow, failed: await flow.run({ id: 1, amount: 5 }) };
}

describe.each(STORES)('an interrupted key on %s', (store) => {
	it.concurrent(
		'F4: is done once the work succeeds that Interrupted is wired to',
		onSite(store, async (site) => {
			const { flow } = await afterFailure(site, ['Guard:2 > Work']);
			expect((await flow.run({ id: 1 })).items('Guard', 2)).toHaveLength(1);
			for (const resend of [await flow.run({ id: 1 }), await flow.run({ id: 1 })])
				expect(resend.details('Guard', 1)).toMatchObject([{ reason: 'done' }]);
			expect(site.provider.calls).toHaveLength(2);
		}),
	);

	it.concurrent(
		'F4: is refused if a branch may lead it to the work and nothing completes it',
		onSite(store, async (site) => {
			const { flow } = await afterFailure(site, ['Guard:2 > Check > Work'], {
				Check: branch('true'),
			});
			expect((await flow.run({ id: 1 })).error?.description).toContain('with no Complete after it');
			expect((await flow.run({ id: 2 })).status).toBe('success');
			expect(site.provider.calls).toHaveLength(2);
		}),
	);

	it.concurrent(
		"F4: is warned of if it joins New's branch further on",
		onSite(store, async (site) => {
			const { flow } = await afterFailure(site, ['Work > Then', 'Guard:2 > Then'], {
				Then: call('/then'),
			});
			expect((await flow.run({ id: 1 })).hints('Guard')).toContain('runs again at every delivery');
		}),
	);

	it.concurrent(
		'F5: is not released without a word, or without its kept input',
		onSite(store, async (site) => {
			const Release = guard({ operation: 'release' });
			const { flow } = await afterFailure(site, ['Guard:2 > Release'], { Release });
			const resend = await flow.run({ id: 1 });
			const released = { status: 'released', input: { body: { id: 1, amount: 5 } } };
			expect(resend.details('Release')).toMatchObject([released]);
			expect(resend.hints('Release')).toContain('dropped unless their sender sends them again');
			expect(cluster.logs).toContain('Release: Released 1 unfinished key(s)');

			site.provider.answer = () => ({ status: 500 });
			await flow.run({ id: 2, amount: 6 });
			expect(
				await ask(site, guard({ operation: 'releaseKey', scope: 'orders', key: '2' })),
			).toMatchObject([
				{ idempotency: { status: 'released', input: { body: { id: 2, amount: 6 } } } },
			]);
		}),
	);

	it.concurrent(
		'names the execution and why it stopped, and does not advise Release',
		onSite(store, async (site) => {
			const { flow, failed } = await afterFailure(site);
			const { error } = await flow.run({ id: 1 });
			expect(error?.message).toContain(`execution ${failed.id} ended with an error`);
			expect(error?.description).toMatch(/Mark Done.*Recover/);
			expect(error?.description).not.toContain('Release');
		}),
	);
});
