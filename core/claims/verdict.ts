import type { ClaimRecord, Reason } from './store';

export type Verdict =
	| { status: 'new'; attempt: number }
	| { status: 'interrupted'; record: ClaimRecord; held: boolean }
	| {
			status: 'duplicate';
			reason: 'done' | 'in_progress' | 'same_batch' | 'content_differs';
			record?: ClaimRecord;
	  };

export interface Candidate {
	digest: string;
	fingerprint?: string;
}

function differ(one?: string, other?: string): boolean {
	return one !== undefined && other !== undefined && one !== other;
}

/**
 * Returns a function that says what a claim's outcome means for each item, asked in order.
 * `runAgainAfter` lists the interruptions that need nobody's attention.
 */
export function judge(
	records: Map<string, ClaimRecord>,
	token: string,
	runAgainAfter: readonly Reason[],
): (candidate: Candidate) => Verdict {
	const leaders = new Map<string, Candidate>();

	return (candidate) => {
		const record = records.get(candidate.digest);
		const leader = leaders.get(candidate.digest);
		if (differ(candidate.fingerprint, (leader ?? record)?.fingerprint)) {
			return { status: 'duplicate', reason: 'content_differs', record };
		}
		if (leader) return { status: 'duplicate', reason: 'same_batch' };
		if (record?.state === 'done') return { status: 'duplicate', reason: 'done', record };
		if (record?.state === 'running' && record.token !== token) {
			return { status: 'duplicate', reason: 'in_progress', record };
		}

		leaders.set(candidate.digest, candidate);
		if (!record?.interruption) return { status: 'new', attempt: 1 };
		const held = record.state === 'running';
		return held && runAgainAfter.includes(record.interruption.reason)
			? { status: 'new', attempt: record.attempt }
			: { status: 'interrupted', record, held };
	};
}
