import assert from 'node:assert/strict';

import type { Site } from '../test/support/n8n/site';
import {
	call,
	queueTrigger,
	set,
	splitOut,
	webhook,
	workflow,
	type Node,
} from '../test/support/n8n/workflow';
import { until } from '../test/support/until';
import type { Runner } from './measure';
import { draining } from './runners';

export const ITEMS = 1000;

/** That many items through one HTTP Request node, and then one more call. */
const booking = (Start: Node) =>
	workflow(
		{
			Start,
			List: set(
				`{ body: Array.from({ length: ${ITEMS} }, (_, id) => ({ id, sku: 'sku_' + id })) }`,
			),
			Split: splitOut(),
			Book: call('/book'),
			End: call('/end', { executeOnce: true }),
		},
		['Start > List > Split > Book > End'],
	);

/** Times a run from its start until its last call arrives, which leaves out n8n's saving of the execution. */
function untilLastCall(site: Site, starter: Runner): Runner {
	return {
		name: starter.name,
		async round() {
			const start = await starter.round(1);
			await until('the worker to be idle', async () => (await site.cluster.api.unfinished()) === 0);
			site.provider.calls.length = 0;
			return async () => {
				const arrived = new Promise<void>((resolve) => {
					site.provider.answer = ({ path }) => void (path === '/end' && resolve());
				});
				void start();
				await arrived;
				assert.equal(site.provider.at('/book').length, ITEMS);
			};
		},
	};
}

/** Plain n8n first, and then a job on each store. */
export async function itemRunners(sites: Site[]): Promise<Runner[]> {
	const plain = await sites[0].deploy(booking(webhook()));
	const runners = [
		untilLastCall(sites[0], { name: 'plain n8n', round: () => () => plain.send({}) }),
	];
	for (const site of sites) {
		await site.deploy(booking(queueTrigger({ queue: 'items' })));
		runners.push(untilLastCall(site, draining(`a job on ${site.store}`, site, 'items')));
	}
	return runners;
}
