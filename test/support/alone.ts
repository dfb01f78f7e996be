import { lock } from 'proper-lockfile';

/** Does work on a path while no other process does. */
export async function alone<T>(path: string, work: () => Promise<T>): Promise<T> {
	const unlock = await lock(path, {
		realpath: false,
		stale: 60_000,
		retries: { forever: true, maxTimeout: 1000 },
	});
	return await work().finally(unlock);
}
