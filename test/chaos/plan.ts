import type { Random } from 'random-js';

import type { Fault } from './faults';
import type { Strand } from './strands';

export interface Event {
	id: string;
	group: string;
}

/** One webhook request. */
export interface Delivery {
	strand: Strand;
	events: Event[];
}

/** Deliveries, and a fault that strikes after that many of them have been started. */
export interface Round {
	deliveries: Delivery[];
	fault?: Fault;
	strikeAt: number;
}

const MOST_IN_A_DELIVERY = 15;
const MOST_COPIES = 5;

/** Every kind comes once before any comes twice. Restarts of the main process are slow, so they are few. */
const KINDS: Fault[] = ['kill', 'freeze', 'cut', 'crashStore', 'halfOpen', 'terminate', 'killMain'];
const DECK: Fault[] = [
	...KINDS,
	'kill',
	'kill',
	'kill',
	'freeze',
	'cut',
	'cut',
	'crashStore',
	'halfOpen',
	'terminate',
];

/** Each event is sent one to five times, half of its repeats at once and half later, beside other events. */
function deliveriesOf(random: Random, strands: Strand[], count: number): Delivery[] {
	const timed: Array<Delivery & { at: number }> = [];
	for (let made = 0, turn = 0; made < count; turn++) {
		const strand = strands[turn % strands.length];
		const size = Math.min(random.integer(1, MOST_IN_A_DELIVERY), count - made);
		const events = Array.from({ length: size }, () => ({
			id: `evt_${++made}`,
			// Groups are short-lived, so that each is busy and many come to an end.
			group: `group_${Math.floor(turn / 60)}_${random.integer(1, 8)}`,
		}));
		const copies = events.map(() => random.integer(1, MOST_COPIES));
		for (let copy = 1; copy <= Math.max(...copies); copy++) {
			const at = copy === 1 || random.bool() ? turn : turn + random.integer(1, 60);
			timed.push({ strand, at, events: events.filter((_, index) => copies[index] >= copy) });
		}
	}
	return timed.sort((a, b) => a.at - b.at);
}

export function plan(
	random: Random,
	strands: Strand[],
	events: number,
	faultCount: number,
): Round[] {
	const deliveries = deliveriesOf(random, strands, events);
	// Remove Duplicates has no store of its own to strike.
	const applies = (fault: Fault) =>
		!strands.includes('removeDuplicates') || !['crashStore', 'cut', 'halfOpen'].includes(fault);
	const faults = random.shuffle(KINDS.filter(applies));
	while (faults.length < faultCount) faults.push(...random.shuffle(DECK.filter(applies)));

	const rounds = Math.max(faultCount, 1);
	return Array.from({ length: rounds }, (_, round) => {
		const share = deliveries.slice(
			(round * deliveries.length) / rounds,
			((round + 1) * deliveries.length) / rounds,
		);
		const strikeAt = Math.floor(share.length * random.real(0.4, 0.9));
		return { deliveries: share, fault: round < faultCount ? faults[round] : undefined, strikeAt };
	});
}
