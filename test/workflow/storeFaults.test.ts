import { startOrder } from '../support/callScenarios';
import { behindProxy, onSite } from '../support/jest/sites';
import { Mailbox } from '../support/mailbox';
import { deadJobs, pipeline, QUEUE, through, upTo } from '../support/n8n/pipeline';
import { Site, type Deployed } from '../support/n8n/site';
import { call, enqueue, guard, noOp, splitOut, webhook, workflow } from '../support/n8n/workflow';
import { seedClaims } from '../support/seeds';
import { STORES } from '../support/servers';
import { sized } from '../support/sized';
import { until } from '../support/until';

const key = '={{ $json.id }}';
const idsIn = (items: any[]) => items.map(({ json }) => json.id);

const ids = upTo(2600).map((number) => `row-${number}`);
const batch = ids.map((id) => ({ id }));

describe.each(STORES)('when %s fails halfway', (store) => {
	it.concurrent(
		'a write does not leave until its record is stored',
		behindProxy(store, async (site, proxy) => {
			const { mailbox, Mail } = await Mailbox.open(site);
			mailbox.answer = () => void (proxy.isDown = true);
			const flow = await startOrder(site, ['Jobs > Rows > Mail'], 3, { Mail });
			await flow.failure('');
			expect(mailbox.received).toEqual(['1@example.com']);
			proxy.isDown = false;
			mailbox.close();
		}),
	);

	it.concurrent(
		'Dedup Enqueue reports each item as stored or not, and a rerun stores the rest',
		behindProxy(store, async (site, proxy) => {
			const Enqueue = enqueue({ queue: QUEUE, key }, { onError: 'continueErrorOutput' });
			const flow = await site.deploy(
				workflow({ Webhook: webhook(), Split: splitOut(), Enqueue, Faults: noOp() }, [
					'Webhook > Split > Enqueue',
					'Enqueue:2 > Faults',
				]),
			);
			proxy.failsAfter = 'row-1';
			const first = await flow.run(batch);
			proxy.failsAfter = undefined;
			expect(idsIn(first.items('Enqueue'))).toEqual(ids.slice(0, 2500));
			expect(idsIn(first.items('Faults'))).toEqual(ids.slice(2500));
			expect(first.details('Faults')[0].message).toContain(
				'after the first 2500 items had been enqueued',
			);
			expect(await site.counts(QUEUE)).toMatchObject({ waiting: 2500 });

			expect(idsIn((await flow.run(batch)).items('Enqueue'))).toEqual(ids.slice(2500));
			expect(await site.counts(QUEUE)).toMatchObject({ waiting: 2600 });
		}),
	);

	it.concurrent.each([
		['fails', {}, []],
		['uses its error output', { onError: 'continueErrorOutput' }, ['Next:2 > Faults']],
	])(
		'a job uses its attempts and dies if a node has a wrong credential of its own, and %s',
		(_how, settings, chains) =>
			onSite(store, async (site) => {
				const other = await Site.open(site.cluster, store, { password: 'wrong' });
				await other.close();
				const Next = enqueue(
					{ queue: 'next', key: '={{ 1 }}' },
					{ ...settings, credentials: other.credentials },
				);
				const nodes = { Next, Faults: noOp() };
				const flow = await site.deploy(
					pipeline({ trigger: { attempts: 1 }, nodes, chains: ['Jobs > Work > Next', ...chains] }),
				);
				await flow.send([{ id: 1 }]);
				expect(await site.drained(QUEUE)).toBe(1);
				expect(await deadJobs(site)).toMatchObject([
					{ attempt: 1, message: expect.stringContaining('password') },
				]);
				expect(site.provider.calls).toHaveLength(1);
			})(),
	);

	it.concurrent(
		'Mark Seen passes the items that it has claimed, and marks them when the store is back',
		behindProxy(store, async (site, proxy) => {
			const Seen = guard({ operation: 'markSeen', key: '={{ $json.body.id }}' });
			const flow = await site.deploy(
				workflow({ Webhook: webhook(), Seen, Work: call('/work') }, ['Webhook > Seen > Work']),
			);
			proxy.failsAfter = 'row-1';
			site.provider.answer = () => void (proxy.failsAfter = undefined);
			expect((await flow.run({ id: 'row-1' })).status).toBe('success');
			expect((await flow.run({ id: 'row-1' })).details('Seen', 1)).toMatchObject([
				{ reason: 'done' },
			]);
			expect(site.provider.calls).toHaveLength(1);
		}),
	);

	it.concurrent(
		'the claims that Recover took are interrupted again while its execution goes on',
		behindProxy(store, async (site, proxy) => {
			await seedClaims(site.direct, 'orders', 'interrupted', ids.slice(0, 201));
			const all = { operation: 'recover', scope: 'orders', interruptedFor: '0 s', limit: 201 };
			const Recover = guard(
				{ ...all, options: { lease: '5 s' } },
				{ onError: 'continueErrorOutput' },
			);
			const flow = await site.deploy(
				workflow({ Webhook: webhook(), Recover, Notify: call('/notify') }, [
					'Webhook > Recover',
					'Recover:1 > Notify',
				]),
			);
			const release = site.provider.hold();
			// The store is gone once the first page of claims has been taken.
			proxy.failsAfter = 'isNewAttempt';
			await flow.start({});
			await site.provider.waitFor('/notify');
			proxy.failsAfter = undefined;
			const listing = await site.deploy(through(guard({ operation: 'list', limit: 500 })));
			const listed = await until('the lapse', async () => {
				const claims = (await listing.run([{}])).details('Node');
				return claims.length === 201 && claims;
			}).finally(release);
			expect(listed.filter(({ attempt }) => attempt === 2)).toHaveLength(200);
		}),
	);
});

// Side by side, since each waits for a lease to lapse.
describe('when the store fails between two requests of Mark Seen, and during its undo', () => {
	// A rerun asks for all its held keys several times a second until the lapse, so a few items go ahead.
	const parts = sized([batch.slice(0, 5), batch.slice(5)], [batch]);
	async function newInRerun(flow: Deployed, node: string) {
		const found = [];
		for (const part of parts) found.push(...idsIn((await flow.run(part)).items(node)));
		return found;
	}

	it.concurrent.each(STORES)('a rerun on %s finds every item new', (store) =>
		behindProxy(store, async (site, proxy) => {
			const flow = await site.deploy(through(guard({ operation: 'markSeen', key })));
			proxy.failsAfter = 'row-1';
			expect((await flow.run(batch)).status).toBe('error');
			proxy.failsAfter = undefined;
			expect(await newInRerun(flow, 'Node')).toEqual(ids);
		})(),
	);

	it.concurrent.each(STORES)('so does one on %s while the first run is still going', (store) =>
		behindProxy(store, async (site, proxy) => {
			const Seen = guard({ operation: 'markSeen', key }, { onError: 'continueErrorOutput' });
			const Notify = { ...call('/notify'), executeOnce: true };
			const flow = await site.deploy(
				workflow({ Webhook: webhook(), Split: splitOut(), Seen, Notify }, [
					'Webhook > Split > Seen',
					'Seen:2 > Notify',
				]),
			);
			const release = site.provider.hold();
			proxy.failsAfter = 'row-1';
			await flow.start(batch);
			await site.provider.waitFor('/notify');
			proxy.failsAfter = undefined;
			expect(await newInRerun(flow, 'Seen').finally(release)).toEqual(ids);
		})(),
	);
});
