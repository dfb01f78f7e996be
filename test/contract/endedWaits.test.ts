// n8n can mark an execution as crashed and leave its saved data as it was.

import { suspendedLease } from '../../core/claims/heldClaims';
import { ticketsOf } from '../../core/claims/claimKeys';
import { randomToken } from '../../core/ids';
import { settleEndedClaims, settleEndedJobs } from '../../nodes/shared/execution/endedWaits';
import { SavedExecutions } from '../../nodes/shared/execution/savedExecutions';
import { LONG_MS, queueIn } from '../support/queues';
import { STORES } from '../support/servers';
import { claimOf, useServer } from '../support/stores';

const [MINUTE, DAY] = [60_000, 86_400_000];

const savedAfter = (nodeRuns: number, waitTill?: Date) => ({
	resultData: { runData: nodeRuns > 0 ? { Work: Array(nodeRuns).fill({}) } : {} },
	executionData: { nodeExecutionStack: [{}], contextData: {} },
	waitTill,
});

describe.each(STORES)('a suspended execution whose data shows no end, in %s', (name) => {
	const kit = useServer(name);
	afterEach(() => jest.restoreAllMocks());

	/** Suspends a claim and a job. The function checks on them that long after, and gives their states. */
	async function suspend({ onThisInstance = true } = {}) {
		const [store, scope] = [kit.open(), { id: randomToken() }];
		const holder = { workflowId: 'w', executionId: randomToken() };
		let saved: object;
		const executions = new SavedExecutions({
			getInstanceId: () => 'n8n',
			additionalData: { getRunExecutionData: () => Promise.resolve(saved) },
		} as any);
		const instance = onThisInstance ? executions.instance : 'other';

		const queue = queueIn(store);
		await queue.enqueue(['order']);
		await (await queue.take({ holder })).extend({ suspended: true, instance });
		const request = claimOf(['order'], { holder });
		await store.claims.claim(scope.id, request);
		await store.claims.confirm(scope.id, {
			tickets: ticketsOf(request),
			suspended: true,
			lease: suspendedLease(instance),
			leaseMs: LONG_MS,
		});
		const claims = async () =>
			(await store.claims.inspect(scope.id, [request.keys[0].digest])).records;

		const clock = jest.spyOn(performance, 'now');
		return async (afterMs: number, data: object) => {
			saved = data;
			clock.mockReturnValue(afterMs);
			await settleEndedJobs(store, executions, queue.id);
			await settleEndedClaims(store, executions, scope, await claims());
			const [{ job }] = (await store.jobs.find(queue.id, [{ id: 1 }], false)) as any[];
			return [job, ...(await claims()).values()].map(
				({ state, interruption, reason = interruption?.reason }) =>
					[state, reason].join(' ').trim(),
			);
		};
	}
	const HELD = ['suspended', 'running'];

	it('has crashed if n8n has not saved its Wait after five minutes', async () => {
		const check = await suspend();
		expect(await check(0, savedAfter(0))).toEqual(HELD);
		expect(await check(4 * MINUTE, savedAfter(0))).toEqual(HELD);
		expect(await check(6 * MINUTE, savedAfter(0))).toEqual(['dead crashed', 'interrupted crashed']);
	});

	it('may wait for any time, and is given up a day after it was last seen to go on', async () => {
		const check = await suspend();
		const awaitingApproval = savedAfter(2, new Date('3000-01-01'));
		expect(await check(0, savedAfter(0))).toEqual(HELD);
		expect(await check(DAY, awaitingApproval)).toEqual(HELD);
		expect(await check(9 * DAY, awaitingApproval)).toEqual(HELD);
		expect(await check(10 * DAY, savedAfter(1))).toEqual(HELD);
		expect(await check(12 * DAY, savedAfter(3))).toEqual(HELD);
		expect(await check(13 * DAY - MINUTE, savedAfter(3))).toEqual(HELD);
		expect(await check(13 * DAY + MINUTE, savedAfter(3))).toEqual([
			'dead wait_expired',
			'interrupted wait_expired',
		]);
	});

	it('is left to the n8n instance that it belongs to', async () => {
		const check = await suspend({ onThisInstance: false });
		expect(await check(0, savedAfter(0))).toEqual(HELD);
		expect(await check(2 * DAY, savedAfter(0))).toEqual(HELD);
	});
});
