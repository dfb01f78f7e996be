import { pollUntil } from '../poll';
import { Problem, quote } from '../problem';
import { claimKeys, ticketsOf, type KeysToClaim, type WaitOptions } from './claimKeys';
import type { Duplicate } from './outcome';
import {
	decodeRevision,
	encodeRevision,
	lastDoneDigest,
	relationOf,
	type Relation,
	type Revision,
} from './revision';
import type { ClaimRecord, ClaimStore, KeyToClaim } from './store';

export interface RevisedKey extends KeyToClaim {
	revision: Revision;
}

export interface RevisionRules {
	runsOnOtherContent: boolean;
	/** How long to wait while another revision of a key runs. */
	waitLimitMs: number;
}

/** What is to be done about one key. `record` is the one in the way, and `lastDone` the one kept beside it. */
export type Verdict = { key: RevisedKey; lastDone?: ClaimRecord } & (
	| { action: 'skip'; duplicate: Duplicate }
	| { action: 'wait'; record: ClaimRecord }
	| { action: 'claim'; fingerprint: string; record?: ClaimRecord; supersedes: boolean }
);

export const REASON_FOR = { older: 'stale', same: 'done', differs: 'content_differs' } as const;

function judge(
	key: RevisedKey,
	records: Map<string, ClaimRecord>,
	runsOnOtherContent: boolean,
): Verdict {
	const [record, lastDone] = [key.digest, lastDoneDigest(key.digest)].map((digest) =>
		records.get(digest),
	);
	const done = record?.state === 'done' ? record : lastDone;
	const relationTo = (other?: ClaimRecord): Relation =>
		other
			? relationOf(key.revision, decodeRevision(other.fingerprint), runsOnOtherContent)
			: 'newer';
	const [toRecord, toDone] = [relationTo(record), relationTo(done)];
	const about = { key, lastDone };
	const skip = (relation: keyof typeof REASON_FOR, because?: ClaimRecord): Verdict => ({
		...about,
		action: 'skip',
		duplicate: { status: 'duplicate', reason: REASON_FOR[relation], record: because },
	});

	if (toDone === 'older') return skip(toDone, done);
	if (record && toRecord === 'same')
		return {
			...about,
			action: 'claim',
			record,
			fingerprint: record.fingerprint!,
			supersedes: false,
		};
	// Even what was done last must wait, since it is a change again if this run completes.
	if (record?.state === 'running') return { ...about, action: 'wait', record };
	if (toDone !== 'newer') return skip(toDone, done);
	// A newer version whose outcome is unknown may have been applied, and must not be overwritten.
	if (toRecord === 'differs' || (toRecord === 'older' && record?.interruption?.reason !== 'failed'))
		return skip(toRecord, record);
	const number = (decodeRevision(done?.fingerprint).number ?? 0) + 1;
	const fingerprint = encodeRevision({ ...key.revision, number });
	return { ...about, action: 'claim', record, fingerprint, supersedes: record !== undefined };
}

/** Says what claiming these keys would do, and changes nothing. */
export async function judgeRevisions(
	store: ClaimStore,
	scope: string,
	keys: RevisedKey[],
	{ runsOnOtherContent }: RevisionRules,
): Promise<Verdict[]> {
	// Side by side, so that a key's two records are read in one step however the list is split.
	const { records } = await store.inspect(
		scope,
		keys.flatMap(({ digest }) => [digest, lastDoneDigest(digest)]),
	);
	return keys.map((key) => judge(key, records, runsOnOtherContent));
}

export interface ClaimedRevisions {
	verdicts: Verdict[];
	/** As `claimKeys` gives them, for the keys that were to be claimed. */
	records: Map<string, ClaimRecord>;
}

/** Claims the keys whose revisions are to run, one revision for each key. It holds none of them while it waits. */
export async function claimRevisions(
	store: ClaimStore,
	scope: string,
	request: KeysToClaim & { keys: RevisedKey[] },
	rules: RevisionRules,
	waiting: WaitOptions,
): Promise<ClaimedRevisions> {
	const giveUpAt = performance.now() + rules.waitLimitMs;
	let claimed: ClaimedRevisions | undefined;
	const attempt = async (): Promise<boolean> => {
		const verdicts = await judgeRevisions(store, scope, request.keys, rules);
		const awaited = verdicts.filter((each) => each.action === 'wait');
		const own = awaited.find(({ record }) => record.lease === request.lease);
		if (own) throw heldByItself(own.key);
		if (awaited.length === 0) {
			claimed = await claimAsJudged(store, scope, request, verdicts, waiting);
			return claimed !== undefined;
		}
		if (performance.now() > giveUpAt) throw stillRunning(awaited[0].key, awaited[0].record);
		await waiting.settleEnded?.(new Map(awaited.map(({ key, record }) => [key.digest, record])));
		return false;
	};
	if (!(await attempt())) await pollUntil(attempt, waiting.signal);
	return claimed!;
}

/** Gives nothing, and holds nothing, if another execution has changed a key since it was judged. */
async function claimAsJudged(
	store: ClaimStore,
	scope: string,
	request: KeysToClaim,
	verdicts: Verdict[],
	waiting: WaitOptions,
): Promise<ClaimedRevisions | undefined> {
	const wanted = verdicts.filter((each) => each.action === 'claim');
	if (wanted.length === 0) return { verdicts, records: new Map() };
	const outdated = wanted
		.filter(({ supersedes }) => supersedes)
		.map(({ key: { digest }, record }) => ({
			digest,
			token: record!.token,
			movesTo: lastDoneDigest(digest),
		}));
	if (outdated.length > 0) await store.supersede(scope, outdated, request.keepMs);

	const keys = wanted.map(({ key, fingerprint }) => ({ ...key, fingerprint }));
	const records = await claimKeys(store, scope, { ...request, keys }, waiting);
	// Another revision may have been claimed, done and superseded in between, which only its record shows.
	const after = await store.inspect(
		scope,
		keys.map(({ digest }) => lastDoneDigest(digest)),
	);
	const isAsJudged = wanted.every(
		({ key: { digest }, fingerprint, record, lastDone, supersedes }) => {
			const expected = supersedes && record?.state === 'done' ? record : lastDone;
			const found = records.get(digest);
			return (
				(!found || found.fingerprint === fingerprint) &&
				after.records.get(lastDoneDigest(digest))?.token === expected?.token
			);
		},
	);
	if (isAsJudged) return { verdicts, records };
	await store.withdraw(scope, ticketsOf({ ...request, keys }));
	return undefined;
}

function stillRunning({ text }: RevisedKey, { holder }: ClaimRecord): Problem {
	return new Problem(
		'in_progress',
		`Execution ${holder.executionId} is still working on another state of the key ${quote(text)}, and the two must not run at once`,
		'Nothing was claimed, so send it again later. To wait for longer, raise "Wait Limit". Behind one of our triggers, set "Group" to this key, and the queue does the waiting.',
	);
}

function heldByItself({ text }: RevisedKey): Problem {
	return new Problem(
		'in_progress',
		`This execution has not completed an earlier state of the key ${quote(text)}, so it cannot start on another`,
		'Add a Complete node after the work, inside the loop.',
	);
}
