import { pollUntil } from '../../core/poll';
import type { NodeRun } from '../../runtime/node/nodeRun';
import { graceMsOf } from '../../runtime/queue/pollTimes';
import { readWakeOptions } from '../fields/triggerOptions';

/** Gives a trouble some time to pass before an execution reports it. Says whether it has passed. */
export async function passesInGrace(
	{ context, settings }: NodeRun,
	hasPassed: () => Promise<boolean>,
): Promise<boolean> {
	const giveUpAt = performance.now() + graceMsOf(readWakeOptions(settings).pollMs);
	let answer = false;
	await pollUntil(
		async () => (answer = await hasPassed()) || performance.now() > giveUpAt,
		context.getExecutionCancelSignal(),
	);
	return answer;
}
