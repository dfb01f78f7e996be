import type { ClaimRecord, Ticket } from '../../core/claims/store';
import { randomToken } from '../../core/ids';
import type { Job } from '../../core/jobs/store';
import { Problem } from '../../core/problem';
import type { Store } from '../../stores';
import { versionOf } from './pages/jobs';
import { digestIn, entryOf, linkTo, notFound, numberIn, type Visit } from './visit';

/** Carries a button out, and returns what the log says that it was about. */
type Act = (visit: Visit) => Promise<Record<string, string | number>>;

function changed(): Problem {
	return new Problem(
		'changed',
		'This has changed since the page was loaded, so nothing was done',
		'Look at it again.',
	);
}

/** `step` returns the digests that it left alone. It is sent only for the attempt that the page showed. */
function onClaim(
	step: (store: Store, scope: string, ticket: Ticket, record: ClaimRecord) => Promise<Set<string>>,
): Act {
	return async (visit) => {
		const [scope, digest] = [await entryOf(visit, 'scope'), digestIn(visit, 'digest')];
		const record = (await visit.store.claims.inspect(scope.id, [digest])).records.get(digest);
		if (record?.token !== visit.field('token') || record.state !== visit.field('state'))
			throw changed();
		if ((await step(visit.store, scope.id, { digest, token: record.token }, record)).size > 0)
			throw changed();
		return { scope: scope.name, executionId: record.holder.executionId };
	};
}

/** `step` returns the IDs that it acted on. It is sent only if the job is as the page showed it. */
function onJob(step: (store: Store, queue: string, job: Job) => Promise<Set<number>>): Act {
	return async (visit) => {
		const [queue, jobId] = [await entryOf(visit, 'queue'), numberIn(visit, 'job')];
		const [{ job }] = await visit.store.jobs.find(queue.id, [{ id: jobId }], true);
		if (!job || versionOf(job) !== visit.field('version')) throw changed();
		if ((await step(visit.store, queue.id, job)).size === 0) throw changed();
		return { queue: queue.name, jobId };
	};
}

function setPaused(paused: boolean): Act {
	return async (visit) => {
		const queue = await entryOf(visit, 'queue');
		await visit.store.jobs.setPaused(queue.id, paused);
		return { queue: queue.name };
	};
}

const ACTIONS = new Map<string, { notice: string; act: Act }>(
	Object.entries({
		markDone: {
			notice: 'The key is marked done.',
			act: onClaim(
				async ({ claims }, scope, { digest }, { holder }) =>
					await claims.complete(scope, { tickets: [{ digest, token: randomToken() }], holder }),
			),
		},
		release: {
			notice: 'The key is released. Its work is done only if its sender sends it again.',
			act: onClaim(async ({ claims }, scope, ticket) => await claims.release(scope, [ticket])),
		},
		forget: {
			notice: 'The key is forgotten. Its next delivery is New.',
			act: onClaim(async ({ claims }, scope, ticket) => await claims.forget(scope, [ticket])),
		},
		redrive: {
			notice: 'The job is back in its queue, with all its attempts.',
			act: onJob(async ({ jobs }, queue, { id }) => await jobs.redrive(queue, [id])),
		},
		delete: {
			notice: 'The job is deleted.',
			act: onJob(
				async ({ jobs }, queue, { id, state }) => await jobs.discard(queue, [id], state === 'dead'),
			),
		},
		cancel: {
			notice:
				'The job is cancelled. Its execution goes on until it reaches a Confirm step, or you stop it in n8n.',
			act: onJob(async ({ jobs }, queue, { id }) => await jobs.cancel(queue, [id])),
		},
		pause: {
			notice: 'The queue is paused. Running jobs finish, and new ones are stored.',
			act: setPaused(true),
		},
		resume: { notice: 'The queue is running.', act: setPaused(false) },
	}),
);

/** Carries out the posted action. `next` is where the browser goes, so that a reload repeats nothing. */
export async function act(
	visit: Visit,
): Promise<{ next: string; subject: Awaited<ReturnType<Act>> }> {
	const done = visit.field('action');
	const action = ACTIONS.get(done);
	if (!action) throw notFound('action');
	return { subject: await action.act(visit), next: linkTo({ done }) };
}

export function noticeOf(action: string): string | undefined {
	return ACTIONS.get(action)?.notice;
}
