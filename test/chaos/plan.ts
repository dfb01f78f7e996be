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

/** Each of their events is an execution of its own, with several calls. Durable Run does an event in its request's execution only if it comes alone. */
const MOST_IN_A_COSTLY_DELIVERY: Partial<Record<Strand, number>> = {
	keyed: 5,
	resumed: 5,
	webhook: 5,
	intake: 2,
	waits: 5,
	durable: 2,
};

/** Every kind comes once before any comes twice. Then these come more often, since the others take longer. */
const FREQUENT: Fault[] = [
	'kill',
	'kill',
	'kill',
	'freeze',
	'cut',
	'cut',
	'crashStore',
	'halfOpen',
	'terminate',
	'killIntake',
];

export interface Scale {
	strands: Strand[];
	events: number;
	faults: number;
	kinds: Fault[];
	/** Present if n8n is upgraded in the middle: the strands that get events only after that. */
	upgrade?: { lacks: Strand[] };
}

/** Each event is sent one to five times, half of its repeats at once and half later, beside other events. */
function deliveriesOf(random: Random, { strands, events: count }: Scale): Delivery[] {
	const timed: Array<Delivery & { at: number }> = [];
	for (let made = 0, turn = 0; made < count; turn++) {
		const strand = strands[turn % strands.length];
		const most = MOST_IN_A_COSTLY_DELIVERY[strand] ?? MOST_IN_A_DELIVERY;
		const size = Math.min(random.integer(1, most), count - made);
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

export function plan(random: Random, scale: Scale): Round[] {
	const { kinds, upgrade } = scale;
	const deliveries = deliveriesOf(random, scale);
	const deck = [...kinds, ...FREQUENT.filter((fault) => kinds.includes(fault))];
	const faults = random.shuffle([...kinds]);
	while (faults.length < scale.faults) faults.push(...random.shuffle([...deck]));
	faults.length = scale.faults;
	if (upgrade) faults.splice(scale.faults / 2, 0, 'upgrade');

	const count = Math.max(faults.length, 1);
	const rounds = Array.from({ length: count }, (_, round) => {
		const share = deliveries.slice(
			(round * deliveries.length) / count,
			((round + 1) * deliveries.length) / count,
		);
		const strikeAt = Math.floor(share.length * random.real(0.4, 0.9));
		return { deliveries: share, fault: faults.at(round), strikeAt };
	});
	// What the released build cannot take is spread over the rounds after the upgrade.
	const upgraded = faults.lastIndexOf('upgrade') + 1;
	if (upgrade && upgraded === count) rounds.push({ deliveries: [], fault: undefined, strikeAt: 0 });
	for (const [at, round] of rounds.slice(0, upgraded).entries()) {
		const isLate = ({ strand }: Delivery) => upgrade!.lacks.includes(strand);
		rounds[upgraded + (at % (rounds.length - upgraded))].deliveries.push(
			...round.deliveries.filter(isLate),
		);
		round.deliveries = round.deliveries.filter((each) => !isLate(each));
	}
	return rounds;
}
