import { backOff, type BackoffOptions } from 'exponential-backoff';

import { StoreFault } from './problem';

/** Tries again after a transient fault of the store, for as long as `mayRetry` agrees. */
export async function retrying<T>(
	work: () => Promise<T>,
	mayRetry: (failures: number) => boolean,
	pauses: Pick<BackoffOptions, 'startingDelay' | 'timeMultiple' | 'maxDelay'>,
): Promise<T> {
	const retry = (error: unknown, failures: number): boolean =>
		error instanceof StoreFault && error.transient && mayRetry(failures);
	try {
		// Outside `backOff`, which costs more than a call to Redis does.
		return await work();
	} catch (error) {
		if (!retry(error, 1)) throw error;
		return await backOff(work, {
			...pauses,
			delayFirstAttempt: true,
			numOfAttempts: Infinity,
			retry: (next, failures) => retry(next, failures + 1),
		});
	}
}
