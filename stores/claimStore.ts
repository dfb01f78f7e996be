import type {
	ClaimRecord,
	ClaimRequest,
	ClaimStore,
	CompleteRequest,
	ConfirmRequest,
	Found,
	KeyToClaim,
	Lease,
	Reason,
	Ticket,
} from '../core/claims/store';
import type { ClaimAdmin, Listed, ListQuery, Tallies } from '../core/claims/unfinished';
import { digestOf } from '../core/ids';
import { chunks } from './chunks';
import type { Connection } from './connection';
import { decodeHolder, encodeHolder, listOf } from './wire';

const LAPSES_IN_A_STEP = 500;

/** A record as both stores send it. */
interface WireRecord extends Omit<ClaimRecord, 'holder' | 'interruption'> {
	holder: string;
	reason?: Reason;
	interruptedHolder: string;
	interruptedAt: number;
}

interface WireFound {
	now: number;
	records: Record<string, WireRecord>;
}

type Entry = Pick<KeyToClaim, 'digest'> & Partial<KeyToClaim & CompleteRequest['tickets'][number]>;

const charactersIn = ({ text = '', input = '', result = '' }: Entry): number =>
	text.length + input.length + result.length;

/** A list for each field that any entry has, since both stores read those faster than a list of objects. */
function columnsOf(entries: Entry[]): object {
	const column = (
		of: (entry: Entry) => string | undefined,
	): Array<string | undefined> | undefined =>
		entries.some((entry) => of(entry) !== undefined) ? entries.map(of) : undefined;
	const token = entries[0]?.token;
	return {
		digests: entries.map(({ digest }) => digest),
		// Mostly they share one.
		token,
		tokens: column((entry) => (entry.token === token ? undefined : entry.token)),
		keys: column(({ text }) => JSON.stringify(text)),
		inputs: column(({ input }) => input),
		fingerprints: column(({ fingerprint }) => fingerprint),
		results: column(({ result }) => result),
	};
}

function decodeRecord(wire: WireRecord): ClaimRecord {
	const { holder, reason, interruptedHolder, interruptedAt, ...rest } = wire;
	const record: ClaimRecord = { ...rest, holder: decodeHolder(holder) };
	if (wire.key) record.key = JSON.parse(wire.key) as string;
	if (reason) {
		record.interruption = { reason, holder: decodeHolder(interruptedHolder), at: interruptedAt };
	}
	return record;
}

function decodeFound(replies: WireFound[]): Found {
	const entries = replies.flatMap(({ records }) => Object.entries(records));
	return {
		now: replies[0].now,
		records: new Map(entries.map(([digest, wire]) => [digest, decodeRecord(wire)])),
	};
}

/** The claim steps of either store. Both take the same requests and give the same replies. */
export class RemoteClaimStore implements ClaimStore, ClaimAdmin {
	constructor(private readonly connection: Pick<Connection, 'run'>) {}

	async claim(scope: string, { keys, holder, ...rest }: ClaimRequest): Promise<Found> {
		const request = { ...rest, holder: encodeHolder(holder) };
		return decodeFound(await this.send('claim', scope, keys, request));
	}

	async now(): Promise<number> {
		return (await this.inspect(digestOf('clock'), [])).now;
	}

	async inspect(scope: string, digests: string[]): Promise<Found> {
		const entries = digests.map((digest) => ({ digest }));
		return decodeFound(await this.send('inspect', scope, entries));
	}

	async renew(scope: string, lease: Lease): Promise<void> {
		await this.connection.run('renew', scope, lease);
	}

	async confirm(scope: string, { tickets, heir, ...rest }: ConfirmRequest): Promise<Set<string>> {
		const inheritance = heir && {
			heirToken: heir.token,
			heirHolder: encodeHolder(heir.holder),
			isNewAttempt: heir.isNewAttempt,
		};
		return await this.digests('confirm', scope, tickets, { ...rest, ...inheritance });
	}

	async complete(scope: string, request: CompleteRequest): Promise<Set<string>> {
		const { tickets, holder, keepMs } = request;
		return await this.digests('complete', scope, tickets, { holder: encodeHolder(holder), keepMs });
	}

	async interrupt(scope: string, tickets: Ticket[], reason: Reason): Promise<void> {
		await this.send('interrupt', scope, tickets, { reason });
	}

	async withdraw(scope: string, tickets: Ticket[]): Promise<void> {
		await this.send('withdraw', scope, tickets);
	}

	async release(scope: string, tickets: Ticket[]): Promise<Set<string>> {
		return await this.digests('remove', scope, tickets, { evenIfDone: false });
	}

	async forget(scope: string, tickets: Ticket[]): Promise<Set<string>> {
		return await this.digests('remove', scope, tickets, { evenIfDone: true });
	}

	async noticeLapses(scope: string): Promise<void> {
		while (await this.connection.run('notice', scope, { most: LAPSES_IN_A_STEP }));
	}

	async list(scope: string, query: ListQuery): Promise<Listed[]> {
		const reply = await this.connection.run('list_claims', scope, query);
		return listOf<Omit<Listed, 'record'> & { record: WireRecord }>(reply).map((each) => ({
			...each,
			key: JSON.parse(each.key) as string,
			record: decodeRecord(each.record),
		}));
	}

	async count(scope: string, olderThanMs: number): Promise<Tallies> {
		return (await this.connection.run('count_claims', scope, { olderThanMs })) as Tallies;
	}

	private async digests(...call: Parameters<RemoteClaimStore['send']>): Promise<Set<string>> {
		return new Set((await this.send(...call)).flatMap(listOf<string>));
	}

	private async send<Reply>(
		step: string,
		scope: string,
		entries: Entry[],
		request: object = {},
	): Promise<Reply[]> {
		const replies: Reply[] = [];
		// Of entries for one key, the first speaks.
		const seen = new Set<string>();
		const distinct = entries.filter(({ digest }) => seen.size < seen.add(digest).size);
		for (const chunk of chunks(distinct, charactersIn)) {
			replies.push(
				(await this.connection.run(step, scope, { ...columnsOf(chunk), ...request })) as Reply,
			);
		}
		return replies;
	}
}
