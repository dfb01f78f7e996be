import assert from 'node:assert/strict';

import type { Redis } from 'ioredis';

import { under, type Load, type Runner } from '../measure';
import { KEEP_MS, keyOf } from '../ours';

const each = (body: string) =>
	`for _, digest in ipairs(cjson.decode(ARGV[1])) do local key = KEYS[1] .. digest ${body} end return 1`;

/** The least that two atomic steps cost as scripts: a token is set, then checked. It guarantees none of the rest. */
export async function bareScripts(client: Redis, load: Load): Promise<Runner> {
	const install = async (body: string) => (await client.script('LOAD', each(body))) as string;
	const claim = await install("assert(redis.call('SET', key, 'token', 'NX'))");
	const complete = await install(
		`assert(redis.call('GET', key) == 'token') redis.call('SET', key, 'done', 'PX', '${KEEP_MS}')`,
	);
	return under('two bare scripts', load, async (batch) => {
		const digests = JSON.stringify(batch.map((event) => keyOf(event).digest));
		for (const script of [claim, complete])
			assert.equal(await client.evalsha(script, 1, 'bare:', digests), 1);
	});
}
