// An option is always called `options.<name>`, and can always be given there. The editor offers many in other places.

import type { INodeParameters } from 'n8n-workflow';

/** The lists beside Options, with their options in the order that they are offered. */
export const OPTION_LISTS = {
	duplicates: ['rememberFor', 'ignoreCase', 'onDuplicate', 'deduplicate'],
	order: [
		...['delay', 'runAt', 'priority', 'version', 'maximumWait', 'maximumCount'],
		...['blockOnDead', 'constantGroup', 'ignoreGroupCase'],
	],
	retries: ['attempts', 'backoff', 'longestBackoff', 'safeToRepeat', 'afterCrash', 'errorOutputs'],
	limits: [
		...['concurrency', 'rateLimit', 'rateWindow'],
		...['tenantConcurrency', 'tenantRateLimit', 'batchSize'],
	],
	tuning: [
		...['keepHistory', 'historyLimit', 'historySize', 'historyWithPayloads'],
		...['lease', 'longestWait', 'graceAfterWait', 'pollInterval'],
		...['signatureTolerance', 'answerStatus'],
	],
};

const AT_TOP = ['mode', 'group', 'pendingUntil', 'quietPeriod', 'keep'];

const OTHER_PLACES = new Map<string, string>([
	...AT_TOP.map((name) => [`options.${name}`, name] as const),
	...Object.entries(OPTION_LISTS).flatMap(([list, names]) =>
		names.map((name) => [`options.${name}`, `${list}.${name}`] as const),
	),
]);

/** Each sender has its own, so that one's types are not kept for another, none of whose events they would match. */
export const eventTypesOf = (sender: string): string => `${sender}EventTypes`;

/** Where a parameter can be. The first that has a value counts. */
export function placesOf(name: string): string[] {
	const other = OTHER_PLACES.get(name);
	return other ? [name, other] : [name];
}

/** Where this node has a parameter. */
export function pathOf(parameters: INodeParameters, name: string): string {
	const other =
		name === 'options.eventTypes'
			? `options.${eventTypesOf(parameters.sender as string)}`
			: OTHER_PLACES.get(name);
	return other && valueAt(parameters, name) === undefined ? other : name;
}

export function valueAt(parameters: INodeParameters, path: string): unknown {
	const child = (parent: unknown, name: string): unknown =>
		(parent as INodeParameters | undefined)?.[name];
	return path.split('.').reduce(child, parameters) ?? undefined;
}
