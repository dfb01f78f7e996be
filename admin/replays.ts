import type { JobHistory } from '../core/jobs/history';
import type { Job } from '../core/jobs/store';
import { replayDigest } from '../core/keys/jobDigests';
import { originalOf } from './outdated';

/** By the IDs of those finished jobs whose events have been replayed since, the latest such replay. */
export async function latestReplays(
	history: JobHistory,
	queue: string,
	jobs: Job[],
): Promise<Map<number, Job>> {
	const finished = jobs.filter(({ timeline }) => timeline!.finishedAt !== undefined);
	const queries = finished.map((job) => ({ event: replayDigest(originalOf(job)) }));
	const replays = new Map<number, Job>();
	for (const [at, { job: replay }] of (await history.find(queue, queries, false)).entries()) {
		const job = finished[at];
		if (replay && replay.id > job.id && originalOf(replay) === originalOf(job))
			replays.set(job.id, replay);
	}
	return replays;
}
