// What published triggers tell a store of their settings, so that the dashboard and the alerts judge alike.

/** Both are stored formats. A trigger writes its entry at least once a minute. */
interface Watch {
	/** On the store's clock. */
	writtenAt: number;
}

/** An alert trigger's Backlog Age. */
export interface BacklogWatch extends Watch {
	ageMs: number;
	/** The IDs of the queues that it watches. Absent for all. */
	queues?: string[];
}

/** A webhook that is expected to get events. */
export interface WebhookWatch extends Watch {
	queue: string;
	quietMs: number;
	/** How many events the queue has had in all, and since when that number stands. */
	events: number;
	since: number;
}

const WATCH_LASTS_MS = 180_000;

export function isCurrent({ writtenAt }: Watch, now: number): boolean {
	return now - writtenAt < WATCH_LASTS_MS;
}

export function isQuiet({ writtenAt, since, quietMs }: WebhookWatch): boolean {
	return writtenAt - since >= quietMs;
}
