import { setTimeout as sleep } from 'node:timers/promises';

import { SearchPace } from '../../core/jobs/searchPace';

jest.mock('node:timers/promises');

it('a small search runs at once, and a long one works for less than a tenth of the time', async () => {
	let now = 1e6;
	const clock = jest.spyOn(performance, 'now').mockImplementation(() => now);
	jest.mocked(sleep).mockImplementation((ms) => Promise.resolve(void (now += ms!)));
	const store = {};
	const work = async (steps: number) => {
		const from = now;
		for (let step = 0; step < steps; step++) {
			await SearchPace.of(store).rest();
			now += 10;
			SearchPace.of(store).charge(now - 10);
		}
		return (steps * 10) / (now - from);
	};
	const shares = [await work(25), await work(1000)];
	clock.mockRestore();
	expect(shares[0]).toBe(1);
	expect(shares[1]).toBeLessThan(0.07);
});
