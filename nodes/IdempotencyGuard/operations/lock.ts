import { recordDetails } from '../../shared/claimItems';
import { keyField, keyOptions } from '../../shared/keyFields';
import { leaseOptions } from '../../shared/leases';
import { optionsOf, type Operation } from '../../shared/operation';
import { includeDetailsOption } from '../../shared/options';
import { passGate } from '../gate';
import { productionOption, scopeOption, waitLimitOption } from '../options';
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
			waitLimitOption,
			includeDetailsOption,
		]),
	],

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
	},
};
