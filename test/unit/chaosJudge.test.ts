import {
	judgeGuarded,
	judgeGroups,
	judgeRecovered,
	judgeResumed,
	receiptFor,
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

	it.each([
		['no failure', [[1, 2, 3, 4]], {}, []],
		['the running step repeated', [[1, 2], [2, 3], [4]], {}, []],
		[
			'a finished step repeated',
			[
				[1, 2],
				[1, 2, 3, 4],
			],
			{},
			['duplicated'],
		],
		[
			'a thawed worker going on',
			[
				[1, 2, 3],
				[2, 3, 4],
			],
			{},
			['duplicated'],
		],
		['a step twice in one execution', [[1, 2, 2, 3, 4]], {}, ['duplicated']],
		['a step skipped', [[1], [3, 4]], {}, ['misordered']],
		['a step left out at the end', [[1, 2, 3]], {}, ['lost']],
		[
			'a step that was cut short and not repeated',
			[
				[1, 2],
				[3, 4],
			],
			cutShort,
			['misordered'],
		],
		['another key', [[1, 2, 3, 4]], { providerKey: 'other' }, ['duplicated']],
		['data lost', [[1], [2, 3, 4]], { received: undefined }, ['misordered']],
	])('judges a job that resumes with %s', (_case, executions, atStepTwo, kinds) => {
		const calls = executions.flatMap((steps, takenAt) =>
			steps.map((step): [string, number, number, Partial<Effect>] => {
				const received = receiptFor('a', step - 1);
				return [
					'a',
					1,
					1,
					{ step, takenAt, execution: String(takenAt), received, ...(step === 2 && atStepTwo) },
				];
			}),
		);
		expect(kindsIn(judgeResumed(evidence(calls, ['b'])))).toEqual(kinds);
	});

	it('wants each recovered event charged under one key', () => {
		expect(kindsIn(judgeRecovered(evidence([]), new Map([['a', new Set(['k1', 'k2'])]])))).toEqual([
			'duplicated',
			'lost',
		]);
	});
});
