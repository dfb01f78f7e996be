// Ways to give real n8n work.

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

import type { Deployed, Site } from '../test/support/n8n/site';
import { events, type Runner } from './measure';
import { enqueueEvents } from './ours';

const IN_FLIGHT = 10;

/** Sends that many webhooks, each answered when its execution has run. */
export function webhooks(name: string, flow: Deployed): Runner {
	return {
		name,
		round(count) {
			const left = events(count);
			const send = async () => {
				for (let event; (event = left.pop());) {
					// Rarely, n8n never answers. That spoils one round, which the median leaves out.
					const answer = await Promise.race([
						flow.send(event),
						sleep(20_000, undefined, { ref: false }),
					]);
					if (answer) assert.equal(answer.body.body.id, event.id);
					else console.error(`  n8n did not answer a webhook of ${name}`);
				}
			};
			return () => Promise.all(Array.from({ length: IN_FLIGHT }, send));
		},
	};
}

export function draining(name: string, site: Site, queue: string, jobsForEach = 1): Runner {
	return {
		name,
		async round(count) {
			await site.pause(queue);
			await enqueueEvents(site.direct, queue, events(jobsForEach * count));
			return async () => {
				await site.resume(queue);
				assert.equal(await site.drained(queue), 0);
			};
		},
	};
}
