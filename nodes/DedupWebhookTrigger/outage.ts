// While the store is down, requests wait in n8n's own database, and the trigger moves them on once it is back.

import type { IDataObject, IWebhookFunctions } from 'n8n-workflow';

import { randomToken } from '../../core/ids';
import type { NewJob } from '../../core/jobs/newJob';
import { asProblem, Problem, StoreFault } from '../../core/problem';
import { detourItem } from '../../n8n/detours';
import { usesEngine2 } from '../../n8n/host';
import type { Settings } from '../../n8n/settings';
import type { NodeRun } from '../../runtime/node/nodeRun';
import { openStore } from '../../runtime/node/openStore';
import type { Tasks } from '../../runtime/queue/tasks';
import type { Store } from '../../stores';
import { passesInGrace } from './grace';
import { storeJobs } from './intake';
import { KeptRequests, nextArrival } from './keptRequests';
import { logSparingly, mayStartExecution } from './reports';

/** Slack and Zoom give up on an answer after three seconds. */
const PATIENCE_MS = 2000;
const REPORT_EVERY_MS = 300_000;
const KEYS_AT_ONCE = 100;

const NOT_TAKEN = {
	message: 'The store answers, but the trigger has not been able to move them there',
	remedy:
		"See that n8n's main process is running, and read this workflow's other failed executions.",
};

/** Puts a request's jobs in the store, or else in n8n's database. It throws if they may be in neither. */
export async function storeOrKeep(
	context: IWebhookFunctions,
	settings: Settings,
	store: Store,
	jobs: NewJob[],
): Promise<'stored' | 'kept'> {
	// One token for both ways, since a store that did not answer may still have taken the jobs.
	const request = { arrival: nextArrival(), token: randomToken(), jobs };
	const kept = new KeptRequests(context, settings);
	// A request that passed those that wait would run before them, or be replaced by one that is older.
	if ((await kept.keys(1).catch(() => [])).length > 0) {
		await kept.add(request);
		return 'kept';
	}

	const storing = storeJobs(context, settings, store, jobs, request.token);
	// No trigger starts on "Engine 2.0", so nothing would move the request on.
	if (!usesEngine2(context) && !(await succeedsInTime(storing))) {
		try {
			const key = await kept.add(request);
			// The store may only be slow.
			storing.then(async () => await kept.remove(key)).catch(() => undefined);
			return 'kept';
		} catch (error) {
			const { message } = error as Error;
			const remedy = "It is answered 503 unless the store takes it. Check n8n's database.";
			logSparingly(
				context,
				new Problem('not_kept', `A request could not be kept. ${message}`, remedy),
			);
		}
	}
	await storing;
	return 'stored';
}

/** Rejects with an error that is no fault of the store, since waiting would not mend that. */
function succeedsInTime(storing: Promise<void>): Promise<boolean> {
	return new Promise((resolve, reject) => {
		const timer = setTimeout(resolve, PATIENCE_MS, false);
		void storing
			.then(
				() => resolve(true),
				(error: Error) => (error instanceof StoreFault ? resolve(false) : reject(error)),
			)
			.finally(() => clearTimeout(timer));
	});
}

/** Has the trigger move kept requests to the queue, one at a time so that they keep their order. */
export function moveKeptRequests(tasks: Tasks, settings: Settings, pollMs: number): void {
	const { context, store } = tasks;
	const kept = new KeptRequests(context, settings);
	const move = tasks.onDemand('kept requests', async (signal) => {
		for (let keys; (keys = await kept.keys(KEYS_AT_ONCE)).length > 0;) {
			for (const key of keys) {
				if (signal.aborted) return;
				const request = await kept.read(key);
				if (request) await storeJobs(context, settings, store, request.jobs, request.token);
				// Only now, so that a crash loses nothing.
				await kept.remove(key);
			}
		}
	});
	// Not `tasks.repeat`, whose rest after a long round would keep the latest requests waiting.
	const timer = setInterval(move, pollMs).unref();
	tasks.onStop(() => clearInterval(timer));
	move();
}

/** For a request that has been kept: now and then gives the input of an execution that says so. */
export function reportKept(context: IWebhookFunctions): IDataObject | undefined {
	return mayStartExecution(context, 'kept', 1, REPORT_EVERY_MS)
		? detourItem({ kind: 'kept' })
		: undefined;
}

/** Runs in that execution. It first gives the store some time to come back. */
export async function failWhileKept(run: NodeRun): Promise<void> {
	const { context, settings } = run;
	const kept = new KeptRequests(context, settings);
	const [oldest] = await kept.keys(1);
	const isMoving = async (): Promise<boolean> => {
		const [first] = await kept.keys(1);
		return first === undefined || first > oldest;
	};
	if (await passesInGrace(run, isMoving)) return;
	const cause = await openStore(run)
		.then(async ({ consumers }) => await consumers.queues())
		.then(() => NOT_TAKEN, asProblem);
	const { length } = await kept.keys();
	if (length === 0) return;
	throw new Problem(
		'kept',
		`${length === 1 ? '1 webhook request waits' : `${length} webhook requests wait`} in n8n's database for the store. ${cause.message}`,
		`${cause.remedy} Their events then run by themselves, in order, as long as this workflow is published. Deleting the workflow deletes them.`,
	);
}
