import ms from 'ms';

import { heldDestinations, waitingFor } from '../../../admin/destinations';
import { countOf } from '../../../core/countOf';
import type { Cause, Hold } from '../../../core/destinations/state';
import { ageOf } from '../display';
import type { PageRequest } from '../pageRequest';

const WHY: Record<Cause, string> = {
	asked: 'It has asked for a pause',
	limit: 'It gets too many calls',
	outage: 'It seems to be down',
	credential: 'It refuses the credential',
};

function nextTryOf({ until, isProbed }: Hold, now: number): string {
	if (until <= now) return 'With the next job';
	return isProbed ? 'Under way' : `In ${ms(Math.max(until - now, 1000), { long: true })}`;
}

/** The overview's lines, those with the most jobs first. */
export async function destinationLines(request: PageRequest): Promise<object[]> {
	const { store, now } = request;
	const held = await heldDestinations(store, now);
	if (held.length === 0) return [];
	const waiting = await waitingFor(store);
	return held
		.map((each) => ({ ...each, count: waiting.get(each.state.id) ?? 0 }))
		.sort((a, b) => b.count - a.count)
		.map(({ state, hold, count }) => ({
			id: state.id,
			address: state.address,
			credential: state.credential ?? '',
			why: `${WHY[hold.cause]}: the last call ${hold.seen}`,
			age: ageOf(request, hold.since),
			count: countOf(count),
			nextTry: nextTryOf(hold, now),
		}));
}
