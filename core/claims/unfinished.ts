import type { ClaimRecord, ClaimStore, Holder } from './store';

/**
 * `running` and `interrupted` are ordered, and aged, by when a key was first claimed. `turns` has
 * the interrupted claims again, by when they last became so: one that is handed back goes last.
 */
export type List = 'running' | 'interrupted' | 'turns';

/** A place in a list. */
export interface Cursor {
	at: number;
	digest: string;
}

export interface Listed extends Cursor {
	key: string;
	record: ClaimRecord;
}

export interface ListQuery {
	list: List;
	after: Cursor;
	olderThanMs: number;
	limit: number;
	withInput: boolean;
}

export type ClaimCounts = Record<'running' | 'interrupted', { count: number; oldestAt?: number }>;

/** What operators ask about the claims that are not done. It is as fresh as the last `noticeLapses`. */
export interface ClaimAdmin {
	/** Brings a scope's lists up to date and records every lapsed claim, a page at a time. */
	noticeLapses(scope: string): Promise<void>;
	list(scope: string, query: ListQuery): Promise<Listed[]>;
	count(scope: string, olderThanMs: number): Promise<ClaimCounts>;
}

const PAGE = 200;

export function cursorAt(at: number): Cursor {
	return { at, digest: '0'.repeat(32) };
}

/** A list as it stands now, a page at a time. */
export async function* unfinishedPages(
	admin: ClaimAdmin,
	scope: string,
	{
		list,
		after = cursorAt(0),
		olderThanMs = 0,
		limit = Infinity,
		withInput = false,
	}: Partial<ListQuery> & { list: List },
): AsyncGenerator<Listed[]> {
	await admin.noticeLapses(scope);
	for (let left = limit; left > 0; left -= PAGE) {
		const page = await admin.list(scope, {
			list,
			after,
			olderThanMs,
			withInput,
			limit: Math.min(left, PAGE),
		});
		// Read before the yield, because the caller may change the page.
		const last = page.at(PAGE - 1);
		if (page.length > 0) yield page;
		if (!last) return;
		after = { at: last.at, digest: last.digest };
	}
}

export interface Recovery {
	token: string;
	holder: Holder;
	lease: string;
	leaseMs: number;
	olderThanMs: number;
	limit: number;
}

/** Takes interrupted claims as a new attempt, each by one caller only, and returns them as they were. */
export async function recover(
	store: ClaimStore & ClaimAdmin,
	scope: string,
	{ token, holder, olderThanMs, limit, ...lease }: Recovery,
): Promise<Listed[]> {
	const taken: Listed[] = [];
	for await (const page of unfinishedPages(store, scope, {
		list: 'turns',
		olderThanMs,
		withInput: true,
	})) {
		while (page.length > 0 && taken.length < limit) {
			const wanted = page.splice(0, limit - taken.length);
			// Taking a claim replaces its token, so only one caller succeeds with the token that was listed.
			const tickets = wanted.map(({ digest, record }) => ({ digest, token: record.token }));
			const lost = await store.confirm(scope, {
				...lease,
				tickets,
				suspended: false,
				transferTo: { token, holder, isNewAttempt: true },
			});
			taken.push(...wanted.filter(({ digest }) => !lost.has(digest)));
		}
		if (taken.length === limit) break;
	}
	return taken;
}
