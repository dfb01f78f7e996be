import { toKey } from '../../core/keys/key';
import type { NodeRun } from '../shared/execution/nodeRun';
import { keyReader, senderReader, templateReader } from '../shared/fields/keyReader';
import { readCaseless, readMode, type Identity } from '../shared/queue/jobRules';

type IdentityReader = (index: number) => Promise<Identity>;

/** Returns a function that gives an item's event ID and group. `key` is one or the other, by mode. */
export async function identityReader(
	run: NodeRun,
	now: () => Promise<number>,
): Promise<IdentityReader> {
	const isOnce = readMode(run.settings) === 'once';
	const read = await (run.engine.node.typeVersion < 2 ? version1Reader : version2Reader)(
		run,
		isOnce,
		now,
	);
	const readTenant = optional(run, 'options.tenant', 'Tenant', true);
	if (!readTenant) return read;
	return async (index) => ({ ...(await read(index)), tenant: toKey(readTenant(index), false) });
}

async function version2Reader(
	run: NodeRun,
	isOnce: boolean,
	now: () => Promise<number>,
): Promise<IdentityReader> {
	const { settings } = run;
	const caseless = readCaseless(settings);
	const hasEvent = isOnce || settings.raw('key') !== '';
	const rules = {
		label: 'Event ID',
		ignoreCase: caseless.includes('event'),
		allowPlainText: false,
		now,
	};
	const readEvent = hasEvent ? await keyReader(run, rules) : undefined;
	const readGroup = isOnce
		? optional(run, 'group', 'Group', true)
		: templateReader(run, 'group', { label: 'Group', allowPlainText: true });
	return async (index) => {
		const event = await readEvent?.(index);
		const group = readGroup && toKey(readGroup(index), caseless.includes('group'));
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
