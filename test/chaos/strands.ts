// The workflows under test. Each takes a list of events by webhook, answers once it has claimed or
// enqueued them, and posts each to the receiver under its own name. The outbox takes them as rows instead.

import { upTo } from '../support/n8n/pipeline';
import {
	call,
	durableRun,
	enqueue,
	guard,
	queueTrigger,
	read,
	released,
	removeDuplicates,
	respond,
	set,
	splitOut,
	version1,
	wait,
	webhook,
	webhookTrigger,
	withHeader,
	withParameters,
	workflow,
	type Node,
	type Workflow,
} from '../support/n8n/workflow';
import { LEASE_MS } from './faults';
import { STEPS, TENANT_CONCURRENCY } from './judge';

export const OURS = [
	'guard',
	'recovered',
	'queued',
	'groups',
	'latest',
	'debounce',
	'keyed',
	'resumed',
	'webhook',
	'intake',
	'durable',
	'outbox',
	'tenants',
	'waits',
] as const;

/** Those of them that a store has. */
export const strandsOn = (store: string, strands: readonly Strand[] = OURS) =>
	strands.filter((strand) => strand !== 'outbox' || store === 'postgres');

export type Strand = (typeof OURS)[number] | 'removeDuplicates';

export const hasQueue = (strand: Strand) =>
	!['guard', 'recovered', 'removeDuplicates'].includes(strand);

const lease = `${LEASE_MS} ms`;
const key = '={{ $json.body.id }}';
const answer = (receipts = '[]') =>
	respond({
		respondWith: 'json',
		responseBody: `={{ JSON.stringify({ receipts: ${receipts} }) }}`,
	});
const guardFor = (scopeName: string) =>
	guard({ key, options: { scopeName, lease, includeDetails: true } });

function intake(
	Intake: Node,
	nodes: Record<string, Node>,
	chains: string[],
	receipts?: string,
): Workflow {
	const first = {
		Webhook: webhook({ responseMode: 'responseNode' }),
		Split: splitOut({ options: { destinationFieldName: 'body' } }),
		Intake,
		Answer: answer(receipts),
		'Answer Others': answer(receipts),
	};
	const toAnswers = ['Webhook > Split > Intake > Answer', 'Intake:1 > Answer Others'];
	return workflow({ ...first, ...nodes }, [...toAnswers, ...chains], {
		saveDataSuccessExecution: 'none',
	});
}

function guarded(
	strand: Strand,
	nodes: Record<string, Node> = {},
	chains: string[] = [],
): Workflow {
	const work = { Work: call(`/${strand}`), Complete: guard({ operation: 'complete' }) };
	return intake(guardFor(strand), { ...work, ...nodes }, [
		'Answer > Work > Complete',
		'Intake:2 > Answer Others',
		...chains,
	]);
}

/** The Guard, with the lower row of the recovery example. */
function recovered(): Workflow {
	const { nodes, connections } = released('recovery', {
		'Every Minute': { rule: { interval: [{ field: 'seconds', secondsInterval: 3 }] } },
		Recover: { interruptedFor: '2 seconds', options: { lease } },
	});
	const upperRow = ['About', 'Webhook', 'Guard', 'Charge', 'Complete'];
	const lowerRow = nodes.filter(({ name }) => !upperRow.includes(name!));
	const source = guarded(
		'recovered',
		Object.fromEntries(lowerRow.map((node) => [node.name, node])),
	);
	for (const { name } of lowerRow)
		if (connections[name!]) source.connections[name!] = connections[name!];
	return source;
}

function consumer(strand: Strand, limits = {}): Record<string, Node> {
	const options = {
		lease,
		includeDetails: true,
		batchSize: 10,
		concurrency: 3,
		backoff: '300 ms',
		pollInterval: '1 second',
		...limits,
	};
	return { Jobs: version1(queueTrigger({ queue: strand, options })), Work: call(`/${strand}`) };
}

function queued(
	strand: Strand,
	parameters: object,
	nodes: Record<string, Node> = {},
	chain = 'Jobs > Work',
): Workflow {
	return intake(
		version1(enqueue({ queue: strand, ...parameters })),
		{ ...consumer(strand), ...nodes },
		[chain],
		"$('Intake').all(0).concat($('Intake').all(1)).map(({ json }) => [json.body.id, json.idempotency.jobId])",
	);
}

const RESUMING = { lease, includeDetails: true, backoff: '300 ms', pollInterval: '1 second' };

/** The strands of several steps, and how many items each step gets. */
export const LINES: Partial<Record<Strand, number>> = {
	keyed: 1,
	resumed: 3,
	webhook: 3,
	intake: 3,
	durable: 3,
	waits: 3,
};

/** `keyed` is as the last release advised, so that it runs across the upgrade. The others have a key on every second step. */
function keyOf(strand: Strand, step: number): string | undefined {
	if (strand === 'keyed') return `={{ $('Jobs').item.json.idempotency.providerKey }}-${step}`;
	return step % 2 === 0 ? '={{ $idempotencyKey }}' : undefined;
}

/** Only a write without a key may stop a job for review. */
export function needsNoReview(strand: Strand, node: string): boolean {
	const [, step] = /^Step (\d)$/.exec(node) ?? [];
	return !step || keyOf(strand, Number(step)) !== undefined;
}

/** A read, and then unguarded writes in a row, after the node "Jobs". Each write passes on what the one before it returned. */
function steps(strand: Strand): [Record<string, Node>, string] {
	const calls = upTo(STEPS).map((step) => {
		const jsonBody = `={{ JSON.stringify({ ...$('Jobs').item.json, body: [$('Jobs').item.json.body].flat()[0], step: ${step}, line: $('Lines').item.json.body, received: $json.receipt }) }}`;
		// The token makes it a destination of its own, or the other strands' calls would end each hold at once.
		const sent = withHeader(call(`/${strand}`), 'Authorization', 'Bearer only-on-loopback');
		const [node, value] = [withParameters(sent, { jsonBody }), keyOf(strand, step)];
		return [`Step ${step}`, value ? withHeader(node, 'Idempotency-Key', value) : node] as const;
	});
	const nodes = {
		Read: read('/read'),
		Order: set(`{ body: ${JSON.stringify(upTo(LINES[strand]!))} }`),
		Lines: splitOut(),
		...Object.fromEntries(calls),
	};
	return [nodes, ['Jobs', ...Object.keys(nodes)].join(' > ')];
}

function resumed(strand: Strand): Workflow {
	const [nodes, chain] = steps(strand);
	const Jobs = queueTrigger({ queue: strand, options: RESUMING });
	const parameters = { key, options: { includeDetails: true } };
	if (strand !== 'waits') return queued(strand, parameters, { Jobs, ...nodes }, chain);
	// The shortest Wait for which n8n puts an execution away.
	const Wait = wait({ amount: 65, unit: 'seconds' });
	return queued(
		strand,
		parameters,
		{ Jobs, Wait, ...nodes },
		chain.replace('Step 3', 'Wait > Step 3'),
	);
}

/** The same calls after Dedup Webhook Trigger alone. It takes the lists as HubSpot's signed batches. */
function fromWebhookTrigger(strand: Strand): Workflow {
	const [nodes, chain] = steps(strand);
	const options = { ...RESUMING, queue: strand, eventId: '={{ $json.body[0].id }}' };
	const Jobs = webhookTrigger({ sender: 'hubspot' }, options);
	return workflow({ Jobs, ...nodes }, [chain], { saveDataSuccessExecution: 'none' });
}

/** The same calls after Durable Run. The answer follows the first step, so a failure can come on either side of it. */
function afterDurableRun(): Workflow {
	const [nodes, chain] = steps('durable');
	const first = {
		Webhook: webhook({ responseMode: 'responseNode' }),
		Split: splitOut({ options: { destinationFieldName: 'body' } }),
		Jobs: durableRun({ run: 'eachItem', eventId: key, options: { ...RESUMING, queue: 'durable' } }),
	};
	return workflow(
		{ ...first, ...nodes, Answer: answer() },
		[`Webhook > Split > ${chain.replace('Step 2', 'Answer > Step 2')}`],
		{ saveDataSuccessExecution: 'none' },
	);
}

const group = '={{ $json.body.group }}';
const byGroup = { key: group, options: { includeDetails: true, eventId: key } };

export const WORKFLOWS: Record<Strand, () => Workflow> = {
	guard: () => guarded('guard'),
	recovered,
	queued: () =>
		queued(
			'queued',
			{ key, options: { includeDetails: true } },
			{ Guard: guardFor('queued'), Complete: guard({ operation: 'complete' }) },
			'Jobs > Guard > Work > Complete',
		),
	groups: () => queued('groups', { key, options: { includeDetails: true, group } }),
	latest: () => queued('latest', { ...byGroup, mode: 'latest' }),
	debounce: () => queued('debounce', { ...byGroup, mode: 'debounce', quietPeriod: '1 second' }),
	keyed: () => resumed('keyed'),
	resumed: () => resumed('resumed'),
	waits: () => resumed('waits'),
	tenants: () =>
		queued(
			'tenants',
			{
				key,
				options: { includeDetails: true, group, tenant: '={{ $json.body.group.slice(-1) % 3 }}' },
			},
			consumer('tenants', { tenantConcurrency: TENANT_CONCURRENCY }),
		),
	webhook: () => fromWebhookTrigger('webhook'),
	intake: () => fromWebhookTrigger('intake'),
	durable: afterDurableRun,
	outbox: () => workflow(consumer('outbox'), ['Jobs > Work'], { saveDataSuccessExecution: 'none' }),
	removeDuplicates: () =>
		intake(
			removeDuplicates({
				operation: 'removeItemsSeenInPreviousExecutions',
				dedupeValue: key,
				options: { historySize: 1_000_000 },
			}),
			{ Work: call('/removeDuplicates') },
			['Answer > Work'],
		),
};
