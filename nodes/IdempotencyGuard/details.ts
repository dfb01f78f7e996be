import type { Terms } from '../../core/claims/holds';
import { providerKey } from '../../core/scope';
import type { ClaimRecord } from '../../core/claims/store';
import type { Verdict } from '../../core/claims/verdict';
import type { Key } from '../../core/keys/key';
import { decode } from '../../core/payloads';
import { isoTime, type Details } from '../shared/nodeRun';

/** What users are told about the attempt that a record stands for. */
export function recordDetails(record: ClaimRecord): Record<string, unknown> {
	return {
		...record.holder,
		firstSeenAt: isoTime(record.claimedAt),
		finishedAt: isoTime(record.finishedAt),
		result: decode(record.result),
	};
}

export function verdictDetails(verdict: Verdict, key: Key, { scope }: Terms): Details {
	const common = { status: verdict.status, key: key.text, scope: scope.name };
	if (verdict.status === 'duplicate') {
		const { reason, record } = verdict;
		return { ...common, reason, ...(record && recordDetails(record)) };
	}
	const forProvider = providerKey(scope, key.digest);
	if (verdict.status === 'new') {
		return { ...common, attempt: verdict.attempt, providerKey: forProvider };
	}
	const { record, held } = verdict;
	return {
		...common,
		reason: record.interruption?.reason,
		// Holding it counts as an attempt in the store; users are told of the one that was cut short.
		attempt: held ? record.attempt - 1 : record.attempt,
		providerKey: forProvider,
		...recordDetails(record),
		...record.interruption?.holder,
		interruptedAt: isoTime(record.interruption?.at),
	};
}
