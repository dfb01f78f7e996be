import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

import { alone } from './alone';

export const CACHE = join(
	process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'),
	'n8n-nodes-idempotency-guard',
);

/** Fills a folder of the cache once, among all processes. It gets its name last, so a broken attempt is not kept. */
export async function cachedFolder(
	name: string,
	fill: (folder: string) => Promise<unknown>,
): Promise<string> {
	const folder = join(CACHE, name);
	if (existsSync(folder)) return folder;
	mkdirSync(CACHE, { recursive: true });
	await alone(folder, async () => {
		if (existsSync(folder)) return;
		const partial = `${folder}.partial`;
		rmSync(partial, { recursive: true, force: true });
		mkdirSync(partial);
		await fill(partial);
		renameSync(partial, folder);
	});
	return folder;
}
