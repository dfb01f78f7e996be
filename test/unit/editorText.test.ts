import { NodeHelpers } from 'n8n-workflow';

import { DedupEnqueue } from '../../nodes/DedupEnqueue/DedupEnqueue.node';
import { DedupQueueTrigger } from '../../nodes/DedupQueueTrigger/DedupQueueTrigger.node';
import { DedupWebhookTrigger } from '../../nodes/DedupWebhookTrigger/DedupWebhookTrigger.node';
import { DurableRun } from '../../nodes/DurableRun/DurableRun.node';
import { keyOptions } from '../../nodes/fields/keyFields';
import { IdempotencyGuard } from '../../nodes/IdempotencyGuard/IdempotencyGuard.node';

/** The parameters that the editor marks. */
function marked({ description }, typed, typeVersion = 1) {
	const { properties } = description;
	const parameters = NodeHelpers.getNodeParameters(
		properties,
		typed,
		true,
		false,
		{ typeVersion },
		description,
	);
	const node = { typeVersion, parameters } as any;
	return Object.keys(
		NodeHelpers.getNodeParametersIssues(properties, node, description)?.parameters ?? {},
	);
}

describe('the editor', () => {
	const guard = (options) => marked(new IdempotencyGuard(), { key: '={{ $json.id }}', options });

	it.each(['10', '6M', '10 minuts', 'forever'])('marks the lease %j', (lease) => {
		expect(guard({ lease })).toEqual(['leaseUnit']);
	});

	it.each([' 2\u00a0Days ', '5m', '3 months', 'Forever', '={{ $json.days }}'])(
		'does not mark %j',
		(rememberFor) => {
			expect(guard({ rememberFor })).toEqual([]);
		},
	);

	it('does not mark an option that does not apply', () => {
		const typed = {
			queue: { __rl: true, mode: 'name', value: 'work' },
			key: '={{ $json.id }}',
			group: 'chat',
		};
		const enqueue = (mode) =>
			marked(new DedupEnqueue(), { ...typed, mode, options: { maximumWait: '10' } }, 2);
		expect([enqueue('latest'), enqueue('debounce')]).toEqual([[], ['maximumWaitUnit']]);
	});

	it('asks for a group when the mode changes, and never takes the event ID for one', () => {
		const typed = { queue: { __rl: true, mode: 'name', value: 'work' }, key: '={{ $json.id }}' };
		expect(marked(new DedupEnqueue(), typed, 2)).toEqual([]);
		expect(marked(new DedupEnqueue(), { ...typed, mode: 'latest' }, 2)).toEqual(['group']);
		expect(marked(new DedupEnqueue(), { queue: typed.queue, group: 'chat' }, 2)).toEqual(['key']);
	});

	const id = '={{ $json.body.id }}';
	const other = { sender: 'other', header: 'X-Signature: ' };

	it.each([
		[{ path: 'orders/:id' }, 'pathMark'],
		[{ path: ':id' }, 'pathMark'],
		[{ options: { batchSize: 2 } }, 'batchSizeMark'],
		[{ options: { mode: 'latest' } }, 'modeMark'],
		[{ options: { group: 'body.customer' } }, 'options_groupMark'],
		[{ options: { version: id } }, 'versionMark'],
		[{ options: { runAt: id, delay: '5 minutes' } }, 'runAtMark'],
		[{ options: { rateWindow: '1 second' } }, 'rateWindowMark'],
		[{ mode: 'debounce' }, 'group'],
		[{ group: 'body.customer' }, 'groupMark'],
		[{ mode: 'debounce', group: id, quietPeriod: '5' }, 'quietPeriodUnit'],
		[{ limits: { batchSize: 2 } }, 'batchSizeMark'],
		[{ limits: { rateWindow: '1 second' } }, 'rateWindowMark'],
		[{ order: { version: id } }, 'versionMark'],
		[{ order: { runAt: id }, options: { delay: '5 minutes' } }, 'runAtMark'],
		[{ retries: { backoff: '10' } }, 'backoffUnit'],
		[{ tuning: { keepHistory: '10' } }, 'keepHistoryUnit'],
		[{ options: { eventId: 'body.id' } }, 'options_eventIdMark'],
		[{ ...other, eventId: '=body.id' }, 'eventIdMark'],
		[{ ...other, header: 'X-Key: hunter2' }, 'headerMark'],
	])('marks a webhook trigger with %j, which could not be published', (typed, mark) => {
		expect(marked(new DedupWebhookTrigger(), typed)).toEqual([mark]);
	});

	it.each([
		{},
		{ path: 'orders/a:b', options: { group: 'all', constantGroup: true } },
		{ ...other, eventId: id },
		{ onRetry: 'restart', options: { batchSize: 2 } },
		{ options: { batchSize: 1, mode: 'once', runAt: id } },
		{ options: { batchSize: '={{ 1 }}' } },
		{ mode: 'latest', options: { group: id } },
		{ group: id, options: { mode: 'latest' } },
		{ group: 'all', order: { constantGroup: true, version: id } },
		{ options: { mode: 'latest', group: id, version: id } },
		{ options: { rateWindow: '1 second', tenantRateLimit: 5 } },
	])('does not mark a webhook trigger with %j', (typed) => {
		expect(marked(new DedupWebhookTrigger(), typed)).toEqual([]);
	});

	it.each([
		[{}, []],
		[{ eventId: id, options: { group: 'nightly' } }, []],
		[{ options: { mode: 'once', group: 'nightly' } }, []],
		[{ options: { mode: 'latest', group: id } }, []],
		[{ options: { mode: 'whilePending', group: 'nightly', constantGroup: true } }, []],
		[{ options: { mode: 'whilePending', group: 'nightly' } }, ['options_groupMark']],
		[{ options: { mode: 'whilePending' } }, ['modeMark']],
		[{ group: 'nightly' }, []],
		[{ mode: 'whilePending', group: 'nightly' }, ['groupMark']],
		[{ mode: 'whilePending' }, ['group']],
		[{ eventId: 'id' }, ['eventIdMark']],
		[{ options: { tenant: 'client' } }, ['options_tenantMark']],
		[{ options: { version: id } }, ['versionMark']],
		[{ options: { runAt: id, delay: '5 minutes' } }, ['runAtMark']],
	])('marks a Durable Run with %j only if each run would fail', (typed, marks) => {
		expect(marked(new DurableRun(), typed)).toEqual(marks);
	});

	it("marks a queue trigger's Batch Size only where its jobs resume", () => {
		const typed = { queue: { __rl: true, mode: 'name', value: 'work' }, options: { batchSize: 2 } };
		expect([1, 2].map((version) => marked(new DedupQueueTrigger(), typed, version))).toEqual([
			[],
			['batchSizeMark'],
		]);
	});

	it('says that Ignore Letter Case starts afresh', () => {
		expect(keyOptions.find(({ name }) => name === 'ignoreCase')?.description).toContain(
			'starts afresh',
		);
	});
});

it.each([DedupEnqueue, DedupQueueTrigger, DedupWebhookTrigger, DurableRun, IdempotencyGuard])(
	'%p has no display rule that is undefined, which n8n 1 cannot read',
	(Type) => {
		const unreadable = (fields) =>
			fields.flatMap(({ name, displayOptions = {}, options = [], values = [] }) => [
				...(Object.values(displayOptions).includes(undefined) ? [name] : []),
				...unreadable([...options, ...values]),
			]);
		expect(unreadable(new Type().description.properties)).toEqual([]);
	},
);
