import { setTimeout as sleep } from 'node:timers/promises';

/** Waits for a condition, and returns its first truthy value. */
export async function until<T>(
	what: string,
	condition: () => T | Promise<T>,
	limitMs = 90_000,
): Promise<Exclude<T, false | null | undefined>> {
	const giveUpAt = Date.now() + limitMs;
	for (let pauseMs = 10; Date.now() < giveUpAt; pauseMs = Math.min(pauseMs * 1.5, 300)) {
		const value = await condition();
		if (value) return value as Exclude<T, false | null | undefined>;
		await sleep(pauseMs);
	}
	throw new Error(`Gave up waiting for ${what}`);
}
