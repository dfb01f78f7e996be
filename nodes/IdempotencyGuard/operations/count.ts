import { isoTime } from '../../../n8n/details';
import { openStore } from '../../../runtime/node/openStore';
import type { Operation } from '../../fields/operation';
import { chosenScopes, readOlderThanMs, unfinishedFields } from '../unfinishedFields';

export const count: Operation = {
	option: {
		name: 'Count Unfinished',
		value: 'count',
		action: 'Count unfinished claims',
		description: 'Count the keys whose work is interrupted or still running',
	},
	fields: unfinishedFields('count'),

	async execute(run) {
		const olderThanMs = readOlderThanMs(run);
		const store = await openStore(run);
		const claims = store.claimsAcrossScopes;
		const scopes = await Promise.all(
			(await chosenScopes(run, store)).map(async ({ id, name, label }) => {
				await claims.noticeLapses(id);
				const { interrupted, running } = await claims.count(id, olderThanMs);
				return {
					scope: name,
					scopeLabel: label,
					interrupted: interrupted.count,
					running: running.count,
					oldestInterruptedAt: isoTime(interrupted.oldestAt) ?? null,
					oldestRunningAt: isoTime(running.oldestAt) ?? null,
				};
			}),
		);
		const sum = (state: 'interrupted' | 'running'): number =>
			scopes.reduce((total, each) => total + each[state], 0);
		const total = { interrupted: sum('interrupted'), running: sum('running') };
		const status = total.interrupted > 0 ? 'needs_attention' : 'clear';
		for (const index of run.items.keys())
			run.send(0, index, () => ({ status, ...total, scopes }), true);
	},
};
