import { isoTime } from '../../shared/nodeRun';
import type { Operation } from '../../shared/operation';
import { openStore } from '../../shared/store';
import { chosenScopes, readOlderThanMs, surveyFields } from '../survey';

export const count: Operation = {
	option: {
		name: 'Count Unfinished',
		value: 'count',
		action: 'Count unfinished claims',
		description: 'Count the interrupted and the running claims of each scope',
	},
	outputs: [''],
	fields: surveyFields('count'),

	async execute(run) {
		const olderThanMs = readOlderThanMs(run);
		const store = await openStore(run);
		const total = { interrupted: 0, running: 0 };
		const scopes: object[] = [];
		for (const { id, name, label } of await chosenScopes(run, store)) {
			await store.claims.noticeLapses(id);
			const { interrupted, running } = await store.claims.count(id, olderThanMs);
			total.interrupted += interrupted.count;
			total.running += running.count;
			scopes.push({
				scope: name,
				scopeLabel: label,
				interrupted: interrupted.count,
				running: running.count,
				oldestInterruptedAt: isoTime(interrupted.oldestAt) ?? null,
				oldestRunningAt: isoTime(running.oldestAt) ?? null,
			});
		}
		const status = total.interrupted > 0 ? 'needs_attention' : 'clear';
		for (const index of run.items.keys())
			run.send(0, index, () => ({ status, ...total, scopes }), true);
	},
};
