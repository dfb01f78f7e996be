import { senderIn, type SentBy } from '../../core/claims/heldClaims';
import type { ClaimRecord } from '../../core/claims/store';
import { groupBy } from '../../core/groupBy';
import { isGuardsFinding } from '../../core/jobs/attemptOutcome';
import type { Job } from '../../core/jobs/store';
import type { Store } from '../../stores';

/** The jobs of one execution can be far apart. */
const WIDEST_BATCH = 1000;

function idsOf({ first, last }: SentBy): number[] {
	if (last - first >= WIDEST_BATCH) return [first, last];
	return Array.from({ length: last - first + 1 }, (_each, at) => first + at);
}

/** A Guard that has turned the retry away will do so again, until a person resolves the key. */
function isRetried(job: Job | undefined): job is Job {
	return job !== undefined && job.state !== 'dead' && !isGuardsFinding(job.reason);
}

/** Those of the interrupted claims whose job starts over and has attempts left, so that nobody need act yet. */
export async function retriedClaims(
	store: Store,
	records: ClaimRecord[],
): Promise<Set<ClaimRecord>> {
	const sent = records.flatMap((record) => {
		const sender = senderIn(record.lease);
		return sender ? { record, sender } : [];
	});
	const retried = new Set<ClaimRecord>();
	for (const [queue, claims] of groupBy(sent, ({ sender }) => sender.queue)) {
		const ids = new Set(claims.flatMap(({ sender }) => idsOf(sender)));
		const matches = await store.jobs.find(
			queue,
			[...ids].map((id) => ({ id })),
			false,
		);
		const jobs = matches.map(({ job }) => job).filter(isRetried);
		const executions = new Set(
			jobs.flatMap((job) => job.executions.map(({ executionId }) => executionId)),
		);
		for (const { record, sender } of claims) {
			// A sub-workflow's execution is not among its job's, so there a batch goes by its ends.
			const isAtEnd = jobs.some(({ id }) => id === sender.first || id === sender.last);
			if (isAtEnd || executions.has(record.holder.executionId)) retried.add(record);
		}
	}
	return retried;
}
