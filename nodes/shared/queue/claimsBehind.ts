import { unfinishedPages, type Listed } from '../../../core/claims/unfinished';
import type { Job } from '../../../core/jobs/store';
import { quote } from '../../../core/problem';
import type { Store } from '../../../stores';
import type { CatalogEntry } from '../../../stores/catalog';

const MOST_IN_A_SCOPE = 5000;

export interface ScopedClaim extends Listed {
	scope: CatalogEntry;
}

/** Finds the interrupted claims that dead jobs have to do with. It reads the store's lists once. */
export class ClaimsBehind {
	private claims?: Promise<ScopedClaim[]>;

	constructor(private readonly store: Store) {}

	/** Those that the job's attempts left, or were stopped by. */
	async of(job: Job): Promise<ScopedClaim[]> {
		const wasLeftBy = ({ record: { holder } }: Listed): boolean =>
			job.executions.some(
				({ executionId, workflowId }) =>
					executionId === holder.executionId && workflowId === holder.workflowId,
			);
		const stoppers = await this.stopping(job);
		return stoppers.length > 0 ? stoppers : (await this.all()).filter(wasLeftBy);
	}

	/** Those that stopped its last attempt, and would stop each further one. */
	async stopping({ reason, message }: Job): Promise<ScopedClaim[]> {
		if (reason !== 'unresolved') return [];
		return (await this.all()).filter(({ key }) => message?.includes(`key ${quote(key)}`));
	}

	/** The jobs that no interrupted claim would stop. */
	async unstopped(jobs: Job[]): Promise<Job[]> {
		const stoppers = await Promise.all(jobs.map(async (job) => await this.stopping(job)));
		return jobs.filter((_job, position) => stoppers[position].length === 0);
	}

	private async all(): Promise<ScopedClaim[]> {
		return await (this.claims ??= this.read());
	}

	private async read(): Promise<ScopedClaim[]> {
		const claims: ScopedClaim[] = [];
		const query = { list: 'interrupted', limit: MOST_IN_A_SCOPE } as const;
		for (const scope of await this.store.scopes.list()) {
			for await (const page of unfinishedPages(this.store.claims, scope.id, query))
				claims.push(...page.map((listed) => ({ ...listed, scope })));
		}
		return claims;
	}
}
