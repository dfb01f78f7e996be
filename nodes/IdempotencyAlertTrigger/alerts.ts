import type { FunctionsBase } from 'n8n-workflow';

import type { Linker } from '../../admin/claimDetails';
import { recentJobCounts } from '../../admin/recentCounts';
import { isoTime } from '../../n8n/details';
import { Judgement } from '../../runtime/attention/judgement';
import { SavedExecutions } from '../../runtime/session/savedExecutions';
import type { Store } from '../../stores';
import type { CatalogEntry } from '../../stores/catalog';
import { alertOf, type Alert } from './alert';
import { Deaths, Interruptions, OVERLAP_MS, type CaseReader } from './cases';
import { Causes, type Group } from './causes';
import { destinationAlerts } from './destinationAlerts';
import type { Several } from './recordAlerts';
import { watchedQueues, watchedScopes, type Watched } from './watched';

type Context = Linker & Pick<FunctionsBase, 'getInstanceId' | 'logger'>;

export interface Look {
	/** How long a cause must have had no new case to be told of. Absent if no later look will follow. */
	calmMs?: number;
	/** Unset while n8n starts: jobs have waited for it, and their triggers have yet to report. */
	judgesWaiting: boolean;
}

/** Finds what needs an alert. Its first look is at everything. */
export class AlertFinder {
	/** By the ID of a scope or a queue. */
	private readonly lists = new Map<string, { reader: CaseReader; causes: Causes }>();
	private since = 0;

	constructor(
		private readonly context: Context,
		private readonly store: Store,
		private readonly watched: Watched,
	) {}

	/** What has come to need attention since the last look. A caller that stops before the end must not look again. */
	async *look(look: Look): AsyncGenerator<Alert[]> {
		for await (const alerts of this.find(look)) {
			if (alerts.length === 0) continue;
			const address = await this.store.dashboardAddress.read();
			yield alerts.map(({ id, follows, details, page }) => ({
				id,
				follows,
				details: {
					...details,
					dashboardUrl: address && `${address}?${new URLSearchParams(page).toString()}`,
				},
			}));
		}
	}

	private async *find({ calmMs, judgesWaiting }: Look): AsyncGenerator<Alert[]> {
		const { context, store, watched, since } = this;
		const now = await store.claims.now();
		const count = recentJobCounts.bind(undefined, store);
		const judgement = new Judgement(store, new SavedExecutions(context), now, count);
		yield (await judgement.ofStore()).map((finding) => alertOf(finding));

		for (const scope of await watchedScopes(store, watched))
			yield* this.casesIn(scope, new Interruptions(store), now, calmMs);

		const queues = await watchedQueues(store, watched);
		yield await destinationAlerts(store, queues, { now, since });
		for (const queue of queues) {
			const { stalled, others } = await judgement.ofQueue(queue, watched.backlogAgeMs);
			yield [...others, ...(judgesWaiting ? stalled : [])]
				.filter(({ alertsAt = 0 }) => alertsAt <= now)
				.map((finding) => alertOf(finding, queue));
			yield* this.casesIn(queue, new Deaths(context, store), now, calmMs);
		}
		this.since = now - OVERLAP_MS;
	}

	/** `fresh` is used only if that list has not been read before. */
	private async *casesIn(
		entry: CatalogEntry,
		fresh: CaseReader,
		now: number,
		calmMs?: number,
	): AsyncGenerator<Alert[]> {
		const { reader, causes } = this.lists.get(entry.id) ?? { reader: fresh, causes: new Causes() };
		this.lists.set(entry.id, { reader, causes });
		for await (const cases of reader.read(entry, now)) {
			if (!this.watched.groupsByCause) yield cases.map(({ alert }) => alert);
			else for (const each of cases) causes.add(each);
		}
		const calmSince = calmMs === undefined ? Infinity : reader.isBehind ? -Infinity : now - calmMs;
		const groups = await causes.takeDue(now, calmSince);
		yield groups.map((group) => alertAbout(group, reader.isBehind));
	}
}

function alertAbout({ latest: { alert, cause }, count, since }: Group, isPartial: boolean): Alert {
	if (count === 1) return alert;
	const { queue, scope } = alert.page!;
	const several: Several = { count, cause, since: isoTime(since)!, isPartial };
	return {
		...alert,
		details: { ...alert.details, several },
		page: queue ? { queue, tab: 'dead', cause } : { scope },
	};
}
