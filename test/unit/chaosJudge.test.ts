import {
	judgeGuarded,
	judgeGroups,
	judgeRecovered,
	type Effect,
	type Findings,
} from '../chaos/judge';

/** Calls one after another, each given as an event, its job and its attempt. Events a and b were accepted. */
function evidence(
	calls: Array<[string, number, number?, Partial<Effect>?]>,
	listed: string[] = [],
) {
	const effects = calls.map(([event, jobId, attempt = 1, changes], turn) => ({
		...{ events: [event], group: 'g', jobId, attempt, takenAt: 0, execution: String(turn) },
		...{ from: turn, to: turn + 1, answered: true, ...changes },
	}));
	return {
		effects,
		listed: new Set(listed),
		accepted: new Map([
			['a', { group: 'g', jobId: 1 }],
			['b', { group: 'g', jobId: 2 }],
		]),
	};
}

const kindsIn = (findings: Findings) =>
	Object.entries(findings).flatMap(([kind, found]) => found.map(() => kind));
const cutShort = { answered: false };

describe("the chaos run's judge", () => {
	it.each([
		[
			'each once',
			evidence([
				['a', 1],
				['b', 2],
			]),
			[],
		],
		[
			'a second call',
			evidence([
				['a', 1],
				['a', 1, 2],
				['b', 2],
			]),
			['duplicated'],
		],
		['no call', evidence([['a', 1]]), ['lost']],
		[
			'a call cut short',
			evidence([
				['a', 1],
				['b', 2, 1, cutShort],
			]),
			['lost'],
		],
		[
			'the same, listed',
			evidence(
				[
					['a', 1],
					['b', 2, 1, cutShort],
				],
				['b'],
			),
			[],
		],
	])('judges a Guard with %s', (_case, seen, kinds) =>
		expect(kindsIn(judgeGuarded(seen))).toEqual(kinds),
	);

	it.each([
		[
			'a retry',
			evidence([
				['a', 1],
				['a', 1, 2],
				['b', 2],
			]),
			false,
			[],
		],
		[
			'an unmarked repeat',
			evidence([
				['a', 1],
				['a', 1],
				['b', 2],
			]),
			false,
			['duplicated'],
		],
		[
			'an event in two jobs',
			evidence([
				['a', 1],
				['b', 2],
				['a', 3, 2],
			]),
			false,
			['duplicated'],
		],
		[
			'a swap',
			evidence([
				['b', 2],
				['a', 1],
			]),
			false,
			['misordered'],
		],
		[
			'an overlap',
			evidence([
				['a', 1, 1, { to: 5 }],
				['b', 2],
			]),
			false,
			['misordered'],
		],
		[
			'a late call',
			evidence([
				['a', 1, 2],
				['b', 2],
				['a', 1, 1, { execution: 'thawed' }],
			]),
			false,
			[],
		],
		['a skipped job', evidence([['b', 2]]), false, ['lost']],
		['a superseded job', evidence([['b', 2]]), true, []],
		['the latest not run', evidence([['a', 1]]), true, ['lost']],
	])('judges a group with %s', (_case, seen, latest, kinds) => {
		expect(kindsIn(judgeGroups(seen, latest, ({ execution }) => execution === 'thawed'))).toEqual(
			kinds,
		);
	});

	it('wants each recovered event charged under one key', () => {
		expect(kindsIn(judgeRecovered(evidence([]), new Map([['a', new Set(['k1', 'k2'])]])))).toEqual([
			'duplicated',
			'lost',
		]);
	});
});
