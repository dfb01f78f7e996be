import { impose, putOff } from '../../../core/jobs/assignment';
import { recordDetails } from '../../shared/claimItems';
import { batchOf } from '../../shared/holdings';
import { itemJobs } from '../../shared/itemJobs';
import { keyField, keyOptions } from '../../shared/keyFields';
import { leaseOptions } from '../../shared/leases';
import type { NodeRun } from '../../shared/nodeRun';
import { optionsOf, type Operation } from '../../shared/operation';
import { includeDetailsOption } from '../../shared/options';
import { tracer } from '../../shared/pairing';
import { refuseSenderOnStoreFault } from '../../shared/webhookAnswer';
import { firstWork } from '../../shared/work';
import { passGate } from '../gate';
import { productionOption, scopeOption, waitLimitOption } from '../options';
import { NEW, operationOf } from '../roles';
import { refuseUnsafeWiring } from '../wiring';

const ACQUIRED = 0;
const BUSY = 1;

export const lock: Operation = {
	option: {
		name: 'Lock',
		value: 'lock',
		action: 'Lock a key',
		description: 'Hold a key until the execution ends, so that runs do not overlap',
	},
	outputs: ['Acquired', 'Busy'],
	fields: [
		keyField(
			{ operation: ['lock'] },
			{
				placeholder: 'e.g. nightly-import',
				description: 'A name, or an expression for the thing that only one execution may work on',
			},
		),
		{
			displayName: 'If Locked',
			name: 'ifLocked',
			type: 'options',
			noDataExpression: true,
			options: [
				{ name: 'Send to Busy', value: 'skip' },
				{ name: 'Wait', value: 'wait', description: 'Up to the Wait Limit, then send to Busy' },
			],
			default: 'skip',
			displayOptions: { show: { operation: ['lock'] } },
		},
		optionsOf('lock', [
			...keyOptions,
			...leaseOptions,
			scopeOption,
			productionOption,
			{ ...waitLimitOption, displayOptions: { show: { '/ifLocked': ['wait'] } } },
			includeDetailsOption,
		]),
	],

	afterwards: refuseSenderOnStoreFault,

	async execute(run) {
		refuseUnsafeWiring(run, ['Acquired', 'Busy']);
		const waits = run.settings.choice('ifLocked', ['skip', 'wait'], 'skip') === 'wait';
		await passGate(
			run,
			{ doneBy: 'nothing', waits },
			({ entrants, records, terms, lease, hold }) => {
				for (const entrant of entrants) {
					const record = records.get(entrant.digest);
					const about = { key: entrant.text, scope: terms.scope.name };
					if (record && record.lease !== lease) {
						run.send(BUSY, entrant.index, () => ({
							status: 'busy',
							...about,
							...recordDetails(record),
						}));
					} else {
						// The execution holds a lock, not the item, so all its items with this key pass.
						hold(entrant, record && { token: record.token });
						run.send(ACQUIRED, entrant.index, () => ({ status: 'acquired', ...about }));
					}
				}
			},
		);
		putBackBusyJobs(run);
	},
};

/** With nothing after Busy, a job would count as done although its work never ran. */
function putBackBusyJobs(run: NodeRun): void {
	const jobs = itemJobs(run);
	if (!jobs || run.engine.graph.isConnected(run.engine.node, BUSY)) return;
	const { graph, node } = run.engine;
	const trace = tracer(run, (each) => operationOf(each) === 'claim');
	for (const index of run.inputsOn(BUSY)) {
		for (const { node: guard, runIndex, inputIndex } of trace(index).origins) {
			const hold = batchOf(run, guard.name, runIndex)?.holds[inputIndex];
			if (hold && firstWork(graph, guard, NEW).every((each) => each === node)) hold.unused = true;
		}
		run.hint(
			'Nothing is connected to Busy, so the jobs that found the lock taken are tried again later.',
		);
		for (const job of jobs.of(index)) {
			job.decision = 'later';
			impose(job, putOff(jobs.assignment));
		}
	}
}
