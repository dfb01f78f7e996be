import { providerKey } from '../../../core/scope';
import { decode } from '../../../core/payloads';
import { isoTime, type Details } from '../../shared/nodeRun';
import type { Operation } from '../../shared/operation';
import { recordDetails } from '../details';
import { lookUp, lookupFields } from '../lookup';

export const get: Operation = {
	option: {
		name: 'Get',
		value: 'get',
		action: 'Get the state of a key',
		description: 'Look a key up without claiming it',
	},
	outputs: [''],
	fields: lookupFields('get'),

	async execute(run) {
		const { scope, found } = await lookUp(run);
		for (const { index, key, record } of found) {
			const details: Details = {
				status: record?.state ?? 'unknown',
				key: key.text,
				scope: scope.name,
				providerKey: providerKey(scope, key.digest),
				...(record && {
					attempt: record.attempt,
					duplicates: record.duplicates,
					...recordDetails(record),
					expiresAt: isoTime(record.expiresAt),
					reason: record.interruption?.reason,
					interruptedAt: isoTime(record.interruption?.at),
					input: decode(record.input),
				}),
			};
			run.send(0, index, () => details, true);
		}
	},
};
