import { Cluster } from '../../test/support/n8n/cluster';
import { upTo } from '../../test/support/n8n/pipeline';
import { Site } from '../../test/support/n8n/site';
import {
	durableRun,
	guard,
	noOp,
	queueTrigger,
	set,
	version1,
	webhook,
	workflow,
	type Node,
} from '../../test/support/n8n/workflow';
import { STORES } from '../../test/support/servers';
import { itemRunners, ITEMS } from '../items';
import { race, type Rate, type Runner } from '../measure';
import type { Report } from '../report';
import { draining, webhooks } from '../runners';
import type { Stage } from '../stage';

const BATCH = 100;

/** They call nothing, which would hide the cost. */
const FIVE_NODES = Object.fromEntries(
	upTo(5).map((step) => [`Set ${step}`, set(`{ ...$json, step${step}: true }`)]),
);

async function behindWebhook(
	name: string,
	site: Site,
	after: Record<string, Node>,
): Promise<Runner> {
	const nodes = { Webhook: webhook({ responseMode: 'lastNode' }), ...after };
	return webhooks(name, await site.deploy(workflow(nodes, [Object.keys(nodes).join(' > ')])));
}

/** Drains a batch for each that it is asked for, since it would be over at once. */
async function batched(site: Site): Promise<Runner> {
	const Jobs = version1(queueTrigger({ queue: 'bench', options: { batchSize: BATCH } }));
	await site.deploy(workflow({ Jobs, Node: noOp() }, ['Jobs > Node']));
	return draining(`ours on ${site.store}`, site, 'bench', BATCH);
}

/** Real n8n in queue mode, with one worker. Of our two stores, each row takes the slower. */
export async function n8n(stage: Stage, report: Report): Promise<void> {
	const cluster = await Cluster.start({ workers: 1 });
	const sites = await Promise.all(STORES.map((store) => Site.open(cluster, store)));
	for (const site of sites) stage.defer(() => site.close());
	const onEach = (nodes: Record<string, Node>) =>
		Promise.all(sites.map((site) => behindWebhook(`ours on ${site.store}`, site, nodes)));
	const row = (name: string, target: number, [theirs, ...ours]: Rate[], times = 1) => {
		const [slower, faster] = ours
			.map((rate) => ({ ...rate, perSecond: rate.perSecond * times }))
			.sort((a, b) => a.perSecond - b.perSecond);
		report.row(name, target, [slower, theirs], [faster]);
	};

	const plain = await behindWebhook('No Operation', sites[0], { Node: noOp() });
	const guarded = [plain, ...(await onEach({ Node: guard({ key: '={{ $json.body.id }}' }) }))];
	await race(guarded, 50, 1);
	row('n8n-guard', 0.9, await race(guarded, 30, 15));

	const without = await behindWebhook('without Durable Run', sites[0], FIVE_NODES);
	const durable = await onEach({ Durable: durableRun(), ...FIVE_NODES });
	row('n8n-durable', 0.85, await race([without, ...durable], 30, 9));

	row(
		'n8n-batch',
		20,
		await race([plain, ...(await Promise.all(sites.map(batched)))], 50, 3),
		BATCH,
	);
	row('n8n-items', 0.8, await race(await itemRunners(sites), ITEMS, 5));
}
