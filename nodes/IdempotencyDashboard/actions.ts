import type { ClaimRecord, Ticket } from '../../core/claims/store';
import { randomToken } from '../../core/ids';
import type { Job } from '../../core/jobs/store';
import { Problem } from '../../core/problem';
import type { Store } from '../../stores';
import { digestIn, entryOf, linkTo, notFound, numberIn, type PageRequest } from './pageRequest';
import { versionOf } from './pages/jobs';

/** Carries a button out, and returns what the log says that it was about. */
type Act = (request: PageRequest) => Promise<Record<string, string | number>>;

function changed(): Problem {
	return new Problem(
		'changed',
		'This has changed since the page was loaded, so nothing was done',
		'Look at it again.',
	);
}

/** `operation` returns the digests that it left alone. It is sent only for the attempt that the page showed. */
function onClaim(
	operation: (
		store: Store,
		scope: string,
		ticket: Ticket,
		record: ClaimRecord,
	) => Promise<Set<string>>,
): Act {
	return async (request) => {
		const [scope, digest] = [await entryOf(request, 'scope'), digestIn(request, 'digest')];
		const record = (await request.store.claims.inspect(scope.id, [digest])).records.get(digest);
		if (record?.token !== request.field('token') || record.state !== request.field('state'))
			throw changed();
		if (
			(await operation(request.store, scope.id, { digest, token: record.token }, record)).size > 0
		)
			throw changed();
		return { scope: scope.name, executionId: record.holder.executionId };
	};
}

/** `operation` returns the IDs that it acted on. It is sent only if the job is as the page showed it. */
function onJob(operation: (store: Store, queue: string, job: Job) => Promise<Set<number>>): Act {
	return async (request) => {
		const [queue, jobId] = [await entryOf(request, 'queue'), numberIn(request, 'job')];
		const [{ job }] = await request.store.jobs.find(queue.id, [{ id: jobId }], true);
		if (!job || versionOf(job) !== request.field('version')) throw changed();
		if ((await operation(request.store, queue.id, job)).size === 0) throw changed();
		return { queue: queue.name, jobId };
	};
}

function setPaused(paused: boolean): Act {
	return async (request) => {
		const queue = await entryOf(request, 'queue');
		await request.store.jobs.setPaused(queue.id, paused);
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
		startOver: {
			notice: 'The job is back in its queue, and will run from the top.',
			act: onJob(async ({ jobs }, queue, { id }) => await jobs.redrive(queue, [id], true)),
		},
		delete: {
			notice: 'The job is deleted.',
			act: onJob(
				async ({ jobs }, queue, { id, state }) => await jobs.discard(queue, [id], state === 'dead'),
			),
		},
		cancel: {
			notice:
				'The job is cancelled. Its execution goes on until its next checkpoint or Confirm node, or until you stop it in n8n.',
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
	request: PageRequest,
): Promise<{ next: string; subject: Awaited<ReturnType<Act>> }> {
	const done = request.field('action');
	const action = ACTIONS.get(done);
	if (!action) throw notFound('action');
	return { subject: await action.act(request), next: linkTo({ done }) };
}

export function noticeOf(action: string): string | undefined {
	return ACTIONS.get(action)?.notice;
}
