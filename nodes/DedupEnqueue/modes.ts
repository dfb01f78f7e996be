import type { EnqueueRequest, JobLabels } from '../../core/jobs/store';
import { toKey, type Key } from '../../core/keys/key';
import type { NodeRun } from '../shared/execution/nodeRun';
import { keyReader, senderReader, templateReader } from '../shared/fields/keyReader';
import { DEFAULTS } from './fields';

const MODES = ['once', 'whilePending', 'latest', 'debounce'] as const;
/** The ratio of the two defaults. */
const QUIET_PERIODS_IN_WAIT = 12;

/** Two ideas give every mode: an event ID drops redeliveries, and a group has a rule for new jobs. */
export interface Identity {
	key: Key;
	event?: Key;
	group?: Key;
	caseless: NonNullable<JobLabels['caseless']>;
}

export function readRule(run: NodeRun): Pick<EnqueueRequest, 'rule' | 'debounce'> {
	const { settings } = run;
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
				debounce: readDebounce(run),
			};
	}
}

function readDebounce(run: NodeRun): EnqueueRequest['debounce'] {
	const { settings } = run;
	const quietMs = settings.duration('quietPeriod', DEFAULTS.quietPeriod, 1);
	let maxWaitMs = settings.duration('options.maximumWait', DEFAULTS.maximumWait, 1);
	if (settings.raw('options.maximumWait') === undefined) {
		// A default must not cut short what the user typed.
		if (quietMs >= maxWaitMs) maxWaitMs = QUIET_PERIODS_IN_WAIT * quietMs;
	} else if (maxWaitMs < quietMs) {
		run.warn(
			'"Maximum Wait" is shorter than "Quiet Period", so jobs start when it ends. Raise it, or remove it.',
		);
	}
	const maxCount = settings.number('options.maximumCount', DEFAULTS.maximumCount, 1, 100_000);
	return { quietMs, maxWaitMs, maxCount };
}

type IdentityReader = (index: number) => Promise<Identity>;

/** Returns a function that gives an item's event ID and group. `key` is one or the other, by mode. */
export async function identityReader(
	run: NodeRun,
	now: () => Promise<number>,
): Promise<IdentityReader> {
	const isOnce = run.settings.choice('mode', MODES, 'once') === 'once';
	return await (run.engine.node.typeVersion < 2 ? version1Reader : version2Reader)(
		run,
		isOnce,
		now,
	);
}

async function version2Reader(
	run: NodeRun,
	isOnce: boolean,
	now: () => Promise<number>,
): Promise<IdentityReader> {
	const { settings } = run;
	const ignoresCase = {
		event: settings.flag('options.ignoreCase', false),
		group: settings.flag('options.ignoreGroupCase', false),
	};
	const caseless = (['event', 'group'] as const).filter((kind) => ignoresCase[kind]);
	const hasEvent = isOnce || settings.raw('key') !== '';
	const rules = { label: 'Event ID', ignoreCase: ignoresCase.event, allowPlainText: false, now };
	const readEvent = hasEvent ? await keyReader(run, rules) : undefined;
	const readGroup = isOnce
		? optional(run, 'group', 'Group', true)
		: templateReader(run, 'group', { label: 'Group', allowPlainText: true });
	return async (index) => {
		const event = await readEvent?.(index);
		const group = readGroup && toKey(readGroup(index), ignoresCase.group);
		return { key: (isOnce ? event : group)!, event, group, caseless };
	};
}

/** In version 1, the parameter `key` is the event ID in the mode Once, and the group in the others. */
async function version1Reader(
	run: NodeRun,
	isOnce: boolean,
	now: () => Promise<number>,
): Promise<IdentityReader> {
	const ignoreCase = run.settings.flag('options.ignoreCase', false);
	const caseless: Identity['caseless'] = ignoreCase ? [isOnce ? 'event' : 'group'] : [];
	const label = isOnce ? 'Event ID' : 'Group';
	const readKey = await keyReader(run, { label, ignoreCase, allowPlainText: !isOnce, now });
	const readText = isOnce ? optional(run, 'options.group', 'Group', true) : eventIdReader(run);
	return async (index) => {
		const key = await readKey(index);
		const other = readText && toKey(readText(index), false);
		return {
			key,
			caseless,
			...(isOnce ? { event: key, group: other } : { group: key, event: other }),
		};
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
	return senderReader(run, 'options.eventSender');
}
