/** Says what is being done, and keeps saying so while it takes long. */
export async function withProgress<T>(label: string, work: () => Promise<T>): Promise<T> {
	const startedAt = Date.now();
	const say = (text: string) => process.stderr.write(`${text}\n`);
	say(label);
	const timer = setInterval(
		() => say(`  still at it (${Math.round((Date.now() - startedAt) / 1000)} s)`),
		15_000,
	);
	try {
		return await work();
	} finally {
		clearInterval(timer);
	}
}
