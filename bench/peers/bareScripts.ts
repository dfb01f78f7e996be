import assert from 'node:assert/strict';

import type { Redis } from 'ioredis';

import { inBatches, type Runner } from '../measure';
import { KEEP_MS, keyOf } from '../ours';

const each = (body: string) =>
	`for _, digest in ipairs(cjson.decode(ARGV[1])) do local key = KEYS[1] .. digest ${body} end return 1`;

/** The least that two atomic steps cost as scripts: a token is set, then checked. It guarantees none of the rest. */
export async function bareScripts(client: Redis, size: number): Promise<Runner> {
	const load = async (body: string) => (await client.script('LOAD', each(body))) as string;
	const claim = await load("assert(redis.call('SET', key, 'token', 'NX'))");
	const complete = await load(
		`assert(redis.call('GET', key) == 'token') redis.call('SET', key, 'done', 'PX', '${KEEP_MS}')`,
	);
	return inBatches('two bare scripts', size, async (batch) => {
		const digests = JSON.stringify(batch.map((event) => keyOf(event).digest));
		for (const script of [claim, complete])
			assert.equal(await client.evalsha(script, 1, 'bare:', digests), 1);
	});
}
