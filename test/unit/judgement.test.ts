import { Causes } from '../../nodes/IdempotencyAlertTrigger/causes';
import { stalledWork } from '../../runtime/attention/stalledWork';

const [MINUTE, NOW] = [60_000, 1e12];
const ago = (minutes: number) => NOW - minutes * MINUTE;

describe('a queue', () => {
	const ended = (outcome: string, minutes: number) => ({ outcome, endedAt: ago(minutes) });
	const job = (state: string, attempts = 0, ...log: object[]) => ({
		id: 1,
		state,
		attempts,
		reason: 'failed',
		enqueuedAt: ago(30),
		timeline: { attempts: log },
	});
	const ready = (minutes: number, more = {}) => ({
		counts: { waiting: 5, waitingSince: ago(minutes), ...more },
	});
	const behind = (first: object, minutes: number) => ({
		blockedSince: ago(minutes),
		groups: { count: 1, behind: 2, since: ago(minutes), job: first },
	});
	const failing = (...log: object[]) => ({ failing: { count: 1, job: job('delayed', 2, ...log) } });

	/** Each finding, with the minutes until its alert. */
	function judge({ counts, ...facts }: any) {
		const empty = { waiting: 0, delayed: 0, running: 0, suspended: 0, dead: 0, paused: false };
		return stalledWork({
			label: 'q',
			now: NOW,
			backlogAgeMs: 60 * MINUTE,
			counts: { ...empty, ...counts },
			...facts,
		}).map(({ status, alertsAt = NOW }) => `${status} ${Math.max(alertsAt - NOW, 0) / MINUTE}`);
	}

	it.each([
		['is paused and empty', { counts: { paused: true } }],
		['has no trigger and no jobs', { withoutTriggerSince: 0 }],
		['has a job that has just come', ready(0.1)],
		['works through a long line', ready(59, { running: 1 })],
		['has reminders and approvals', { counts: { delayed: 9, suspended: 9 } }],
		['has a group behind a short Wait', behind(job('delayed'), 0.5)],
		['has a job that has just begun to fail', failing(ended('failed', 14), ended('failed', 1))],
		[
			'has a job that failed before a redrive too',
			failing(ended('failed', 99), ended('failed', 2), ended('failed', 1)),
		],
		[
			'has a job that failed before a long Wait too',
			failing(ended('failed', 99), ended('postponed', 98), ended('failed', 1)),
		],
	])('needs no attention if it %s', (_state, facts) => expect(judge(facts)).toEqual([]));

	it.each([
		['no worker takes its jobs', ready(2), 'backlog 58'],
		['it is paused', ready(0, { paused: true }), 'backlog 60'],
		['Retry Later holds it', ready(0, { heldUntil: NOW + 1 }), 'backlog 60'],
		[
			'a tenant is paused while others run',
			ready(2, { running: 1, heldTenants: [{}] }),
			'backlog 58',
		],
		['its running jobs hang', ready(61, { running: 10 }), 'backlog 0'],
		[
			'a group is behind a job that hangs',
			{ counts: { running: 1 }, blockedSince: ago(61) },
			'backlog 0',
		],
		['a group is behind a dead job', behind(job('dead'), 0), 'stuck_group 60'],
		['a group is behind a long Wait', behind(job('delayed'), 2), 'stuck_group 58'],
		[
			'a group is behind a failing job',
			behind(job('delayed', 1, ended('failed', 5)), 1),
			'stuck_group 10',
		],
		['a job keeps failing', failing(ended('failed', 16), ended('failed', 1)), 'failing 0'],
		[
			'a job has failed more often than its timeline keeps',
			failing(ended('failed', 1)),
			'failing 0',
		],
		['it has no trigger', { ...ready(90), withoutTriggerSince: ago(1) }, 'no_trigger 4'],
	])('needs attention if %s', (_state, facts, expected) =>
		expect(judge(facts)).toEqual([expected]),
	);
});

describe('deaths of one cause', () => {
	/** Looks every ten seconds for two hours. Gives the minute and the count of each alert. */
	async function alertsFor(deathsAt: (second: number) => number) {
		const [causes, alerts] = [new Causes(), [] as number[][]];
		for (let second = 10; second <= 7200; second += 10) {
			const at = second * 1000;
			for (let left = deathsAt(second); left > 0; left--)
				causes.add({ cause: 'x', at, alert: {} as never, lasts: () => Promise.resolve(true) });
			for (const { count } of await causes.takeDue(at, at - 10_000))
				alerts.push([Math.floor(second / 60), count]);
		}
		return alerts;
	}

	it('raise one alert if they end within a minute', async () => {
		expect(await alertsFor((second) => (second <= 50 ? 10_000 : 0))).toEqual([[1, 50_000]]);
	});

	it('raise one after a minute if they go on, and one for the rest when a flood is over', async () => {
		expect(await alertsFor((second) => (second <= 1000 ? 500 : 0))).toEqual([
			[1, 3000],
			[16, 47_000],
		]);
	});

	it('raise one an hour if they trickle', async () => {
		expect(await alertsFor((second) => (second % 600 === 10 ? 1 : 0))).toEqual([
			[0, 1],
			[60, 6],
		]);
	});
});
