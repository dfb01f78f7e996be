import { hasFailedTooLong } from '../../core/jobs/attention';
import { Spacing } from '../../core/spacing';

const MINUTE = 60_000;

/** The numbers of the attempts that tell, of those that end at these minutes. The timeline keeps 25. */
function telling(minutes: number[], change: (minute: number) => object = () => ({})) {
	const all = minutes.map((at) => ({ endedAt: at * MINUTE, outcome: 'failed', ...change(at) }));
	return all.flatMap((_, index) => {
		const soFar = all.slice(0, index + 1);
		const attempts = soFar.filter(({ outcome }) => outcome === 'failed').length;
		const job = { enqueuedAt: 0, attempts, timeline: { attempts: soFar.slice(-25) } };
		return hasFailedTooLong(job as never) ? index + 1 : [];
	});
}

describe('a job that keeps failing', () => {
	it('tells once, at its first failure after a quarter of an hour', () => {
		const hourly = Array.from({ length: 36 }, (_, hour) => 60 * (hour + 1));
		expect(telling([0, 1, 2, 5, 10, 14, 21, 42, ...hourly])).toEqual([7]);
	});

	it('tells once even if its timeline no longer reaches back that far', () => {
		expect(telling(Array.from({ length: 200 }, (_, index) => index / 4))).toEqual([61]);
	});

	it('tells at the next failure if its worker died in that attempt', () => {
		expect(telling([0, 10, 20, 40, 80], (at) => (at === 20 ? { reason: 'crashed' } : {}))).toEqual([
			4,
		]);
	});

	it('does not count the time that it has spent in a Wait', () => {
		const waits = (at: number) => (at === 1 ? { outcome: 'postponed' } : {});
		expect(telling([0, 1, 600, 601, 620], waits)).toEqual([5]);
	});
});

it('reports of a lasting trouble come ever less often, and at once again after it has stopped', () => {
	const now = jest.spyOn(performance, 'now');
	const spacing = new Spacing(1, 4);
	const times = [...Array.from({ length: 16 }, (_, at) => at), 100, 101, 102, 103];
	const reported = times.filter((at) => now.mockReturnValue(at) && spacing.tryUse());
	now.mockRestore();
	expect(reported).toEqual([0, 1, 3, 7, 11, 15, 100, 101, 103]);
});
