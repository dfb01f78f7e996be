import { digestOf } from '../ids';
import type { KeysToClaim } from './claimKeys';
import type { ClaimStore, Ticket } from './store';

const PLACES = [...Array(16).keys()];
/** Well above the pause between two looks. A waiter that dies holds the line up for this long. */
const LEASE_MS = 10_000;

/** A key, and a digest of the content that has arrived for it. */
export interface Waiter {
	digest: string;
	content?: string;
}

/**
 * Lets the contents that wait for a key go in the order of their arrival, since they have no version to go
 * by. A place in line is a lock in a scope of its own, whose fingerprint is its rank and its content.
 */
export class WaitingLine {
	private readonly scope: string;
	private readonly rank: string;
	private readonly held = new Map<string, Ticket>();

	/** One time of arrival for all of a batch's keys, so that two batches never wait for each other. */
	constructor(
		private readonly store: ClaimStore,
		scope: string,
		private readonly request: KeysToClaim,
		arrivedAt: number,
	) {
		this.scope = digestOf('waiting line', scope);
		this.rank = `${arrivedAt} ${request.token}`;
	}

	/** Stands in the lines of these keys, and returns those for which other content came earlier. */
	async join<Each extends Waiter>(waiters: Each[]): Promise<Each[]> {
		const { store, scope, rank, request, held } = this;
		const lease = { lease: request.token, leaseMs: LEASE_MS };
		if (held.size > 0) await store.renew(scope, lease);
		const lines = waiters.map(({ digest }) =>
			PLACES.map((place) => digestOf(digest, String(place))),
		);
		const { records } = await store.inspect(scope, lines.flat());

		const wanted = waiters.flatMap((waiter, at) => {
			const free = lines[at].filter((place) => !records.has(place));
			if (
				free.length === 0 ||
				records.get(held.get(waiter.digest)?.digest ?? '')?.token === request.token
			)
				return [];
			// Any free place, so that those who arrive together seldom ask for the same.
			const digest = free[Math.floor(Math.random() * free.length)];
			held.set(waiter.digest, { digest, token: request.token });
			return { digest, text: '', fingerprint: `${rank}/${waiter.content}` };
		});
		if (wanted.length > 0)
			await store.claim(scope, {
				...request,
				...lease,
				keys: wanted,
				ephemeral: true,
				takeOver: [],
				countDuplicates: false,
			});

		return waiters.filter(({ content }, at) =>
			lines[at].some((place) => {
				const [otherRank, otherContent] = records.get(place)?.fingerprint?.split('/') ?? [];
				return otherRank < rank && otherContent !== content;
			}),
		);
	}

	/** If this fails, the places lapse. */
	async leave(): Promise<void> {
		if (this.held.size > 0)
			await this.store.release(this.scope, [...this.held.values()]).catch(() => undefined);
	}
}
