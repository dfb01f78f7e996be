import assert from 'node:assert/strict';

import type { Subject } from './subjects';

/** For what the model does not know, which must still be the same in both stores. */
export const EACH_OTHER = Symbol('each other');

export async function agree(
	subjects: Subject[],
	expected: unknown,
	ask: (subject: Subject) => Promise<unknown>,
): Promise<void> {
	const asking = subjects.map(ask);
	// Or one store could still be at work when the next sequence begins.
	await Promise.allSettled(asking);
	const replies = await Promise.all(asking);
	// As JSON, so that a missing field and an undefined one are the same.
	const wanted = JSON.stringify(expected === EACH_OTHER ? replies[0] : expected);
	for (const [at, reply] of replies.entries()) {
		const given = JSON.stringify(reply);
		assert(given === wanted, `${subjects[at].name} gave\n${given}\nin place of\n${wanted}`);
	}
}
