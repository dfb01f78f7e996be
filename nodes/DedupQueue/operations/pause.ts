import { didYouMean, doubtTenants } from '../../../admin/knownTenants';
import { foldName } from '../../../core/ids';
import { quote } from '../../../core/problem';
import type { Operation } from '../../fields/operation';
import { queueField } from '../../fields/queueField';
import { openQueue, tenantField, tenantReader, type OpenQueue } from '../admin';

/** Like `doubtTenants`, for those that have no pause to end. */
async function notPaused(
	{ store, queue }: OpenQueue,
	tenants: string[],
): Promise<Map<string, string>> {
	const held = ((await store.jobs.count(queue.id)).heldTenants ?? []).map(({ name }) => name);
	const others = tenants.filter((tenant) => !held.map(foldName).includes(foldName(tenant)));
	return new Map(
		others.map((tenant) => [
			tenant,
			`The tenant ${quote(tenant)} was not paused.${didYouMean(tenant, held)}`,
		]),
	);
}

/** By tenant, why its name may be mistyped. */
async function doubtsAbout(
	opened: OpenQueue,
	tenants: string[],
	paused: boolean,
): Promise<Map<string, string>> {
	if (tenants.length === 0) return new Map();
	return await (paused
		? doubtTenants(opened.store.history, opened.queue.id, tenants)
		: notPaused(opened, tenants));
}

function setPaused(paused: boolean, option: Operation['option']): Operation {
	return {
		option,
		fields: [
			queueField,
			tenantField(
				`One tenant to ${option.value}, in any letter case. Left empty, it is the queue as a whole.`,
			),
		],
		async execute(run) {
			const { store, queue, isTest } = await openQueue(run);
			const readTenant = tenantReader(run);
			const items = await run.readEach((index) => ({ index, tenant: readTenant?.(index) }));
			// A test queue would stay paused for all later tests.
			const tenants = isTest ? [] : [...new Set(items.map((item) => item.tenant))];
			const doubts = await doubtsAbout(
				{ store, queue },
				tenants.filter((each) => each !== undefined),
				paused,
			);
			for (const tenant of tenants) await store.jobs.setPaused(queue.id, paused, tenant);
			for (const doubt of doubts.values())
				run.alert(doubt, `A tenant to ${option.value} may be mistyped`);
			const status = paused ? 'paused' : 'active';
			for (const { index, tenant } of items) {
				const warning = tenant && doubts.get(tenant);
				run.send(0, index, () => ({ status, queue: queue.name, tenant, warning }), true);
			}
		},
	};
}

export const pause = setPaused(true, {
	name: 'Pause',
	value: 'pause',
	action: 'Pause a queue or a tenant',
	description: 'Start no more jobs. Running ones finish, and new ones are still stored.',
});

export const resume = setPaused(false, {
	name: 'Resume',
	value: 'resume',
	action: 'Resume a queue or a tenant',
	description: 'Start jobs again, after a pause or a hold',
});
