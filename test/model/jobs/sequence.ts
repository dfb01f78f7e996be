// Random sequences of operations on a queue.

import fc from 'fast-check';

export const DESTINATIONS = ['a', 'b'].map((digit) => digit.repeat(32));
export const WORDS = ['Apple', 'Pear', 'Plum'];

const sometimes = <T>(values: fc.Arbitrary<T>) => fc.oneof(fc.constant(undefined), values);
const seldom = <T>(values: fc.Arbitrary<T>) =>
	fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, values);
const small = fc.integer({ min: 1, max: 3 });
const tenant = sometimes(fc.constantFrom('a', 'b'));
const event = fc.constantFrom('e1', 'e2', 'e3', 'e4', 'e5');

const rarely = fc.nat(11).map((each) => each === 11);
const route = fc.constantFrom(0, 0, 1);

const arrival = fc.record({
	...{ event: sometimes(event), group: sometimes(fc.constantFrom('g1', 'g1', 'g2')), tenant },
	...{
		version: seldom(small),
		priority: seldom(fc.constantFrom(-1, 1)),
		delay: seldom(fc.constant(1)),
		runIn: seldom(fc.nat(2)),
		word: fc.constantFrom(...WORDS),
		isFaulty: rarely,
	},
});
const of = <Kind extends string, Rest>(
	weight: number,
	kinds: Kind[],
	rest: { [Name in keyof Rest]: fc.Arbitrary<Rest[Name]> },
) => ({
	weight,
	arbitrary: fc.record({ kind: fc.constantFrom(...kinds), ...rest }) as fc.Arbitrary<
		{ kind: Kind } & Rest
	>,
});
const rule = fc.constantFrom(
	...([
		'append',
		'append',
		'untilFinished',
		'untilStarted',
		'replace',
		'replace',
		'collect',
	] as const),
);

const request = {
	arrivals: fc.array(arrival, { minLength: 1, maxLength: 3 }),
	rule,
	flag: fc.boolean(),
};

// Runs, jobs, pages and ticks are counted back from the latest.
const step = fc.oneof(
	of(12, ['enqueue'], { ...request, sameAs: seldom(event) }),
	of(2, ['receive', 'receive', 'readInbox'], { route, count: small }),
	of(2, ['move'], { ...request, page: fc.constantFrom(0, 0, 1, 2), count: small }),
	of(1, ['eraseInbox'], { ticks: fc.nat(2) }),
	of(12, ['take'], { job: seldom(fc.nat(2)) }),
	of(12, ['done', 'done', 'failed', 'failed', 'dead', 'later', 'later'], {
		run: fc.nat(2),
		hold: seldom(fc.constantFrom('', 'a')),
		destination: sometimes(fc.constantFrom(...DESTINATIONS)),
		flag: fc.boolean(),
	}),
	of(5, ['renew', 'extend', 'checkpoint', 'checkpoint'], { run: fc.nat(1), flag: fc.boolean() }),
	of(8, ['cancel', 'erase', 'discard', 'promote', 'redrive', 'redrive'], {
		jobs: fc.uniqueArray(fc.nat(7), { minLength: 1, maxLength: 3 }),
		flag: fc.boolean(),
	}),
	of(2, ['answer'], { job: fc.nat(3), isStale: fc.boolean() }),
	of(2, ['pause'], { tenant, flag: fc.constantFrom(false, false, true) }),
	of(2, ['forget'], { event, tenant }),
	of(7, ['tick'], {}),
	of(10, ['survey', 'count', 'find', 'findStuck', 'listWaiting', 'findBusy'], {}),
	of(1, ['search'], { word: fc.constantFrom(...WORDS) }),
);

export const jobSequence = fc.record({
	limits: fc.record({
		...{ concurrency: small, batchSize: fc.constantFrom(1, 1, 2, 4), rate: seldom(fc.constant(4)) },
		...{ tenantConcurrency: seldom(small), tenantRate: seldom(small) },
	}),
	steps: fc.array(fc.tuple(step, fc.constantFrom(false, false, false, true)), {
		maxLength: 80,
		size: 'max',
	}),
});

export type Sequence = typeof jobSequence extends fc.Arbitrary<infer Value> ? Value : never;

export type Step = Sequence['steps'][number][0];

/** The steps that can be of that kind. */
export type StepOf<Kind, Each = Step> = Each extends { kind: infer Kinds }
	? Kind extends Kinds
		? Each
		: never
	: never;
