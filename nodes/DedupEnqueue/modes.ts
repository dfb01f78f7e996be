import type { EnqueueRequest } from '../../core/jobs/store';
import { toKey, type Key } from '../../core/keys/key';
import { keyFromSender, SENDERS, type Sender } from '../../core/keys/senders';
import { keyReader, templateReader } from '../shared/keyReader';
import type { NodeRun } from '../shared/nodeRun';
import type { Settings } from '../shared/settings';
import { DEFAULTS } from './fields';

const MODES = ['once', 'whilePending', 'latest', 'debounce'] as const;

/** Two ideas give every mode: an event ID drops redeliveries, and a lane has a rule for newcomers. */
export interface Identity {
	key: Key;
	event?: Key;
	lane?: Key;
}

export function readRule(settings: Settings): Pick<EnqueueRequest, 'rule' | 'debounce'> {
	if (!settings.flag('options.deduplicate', true)) return { rule: 'append' };
	switch (settings.choice('mode', MODES, 'once')) {
		case 'once':
			return { rule: 'append' };
		case 'whilePending': {
			const until = settings.choice('pendingUntil', ['finished', 'started'], 'finished');
			return { rule: until === 'finished' ? 'untilFinished' : 'untilStarted' };
		}
		case 'latest':
			return { rule: 'replace' };
		case 'debounce':
			return {
				rule: settings.choice('keep', ['all', 'latest'], 'all') === 'all' ? 'collect' : 'replace',
				debounce: {
					quietMs: settings.duration('quietPeriod', DEFAULTS.quietPeriod, 1),
					maxWaitMs: settings.duration('options.maximumWait', DEFAULTS.maximumWait, 1),
					maxCount: settings.number('options.maximumCount', DEFAULTS.maximumCount, 1, 100_000),
				},
			};
	}
}

/** Returns a function that gives an item's event ID and lane. `key` is one or the other, by mode. */
export async function identityReader(
	run: NodeRun,
	now: () => Promise<number>,
): Promise<(index: number) => Promise<Identity>> {
	const { settings } = run;
	const isOnce = settings.choice('mode', MODES, 'once') === 'once';
	const readKey = await keyReader(run, {
		label: isOnce ? 'Event ID' : 'Group',
		ignoreCase: settings.flag('options.ignoreCase', false),
		allowPlainText: !isOnce,
		now,
	});
	const readText = isOnce ? optional(run, 'options.group', 'Group', true) : eventIdReader(run);
	return async (index) => {
		const key = await readKey(index);
		const other = readText && toKey(readText(index), false);
		return isOnce ? { key, event: key, lane: other } : { key, lane: key, event: other };
	};
}

type TextReader = (index: number) => string;

function optional(
	run: NodeRun,
	name: string,
	label: string,
	allowPlainText: boolean,
): TextReader | undefined {
	return (run.settings.raw(name) ?? '') === ''
		? undefined
		: templateReader(run, name, { label, allowPlainText });
}

function eventIdReader(run: NodeRun): TextReader | undefined {
	const typed = optional(run, 'options.eventId', 'Event ID', false);
	if (typed || run.settings.raw('options.eventSender') === undefined) return typed;
	const sender = run.settings.choice('options.eventSender', Object.keys(SENDERS) as Sender[], '');
	return (index) => keyFromSender(run.items[index].json, sender);
}
