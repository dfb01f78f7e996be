// Turns the deaths of one queue, or the interruptions of one scope, into one alert for each cause.

import type { Alert } from './alert';

/** A death or an interruption. */
export interface Case {
	cause: string;
	at: number;
	/** The alert that it would have by itself. */
	alert: Alert;
	/** Whether it still needs attention. */
	lasts(): Promise<boolean>;
}

export interface Group {
	/** Its alert lends the group its ID. So a trigger that starts again repeats no alert, and needs no saved position. */
	latest: Case;
	count: number;
	since: number;
}

/** A cause whose cases keep coming is told of after this many looks. */
const MOST_LOOKS = 6;
const BETWEEN_ALERTS_MS = 3_600_000;
/** So many times the cases that were told of are news within that time too. */
const GROWTH = 10;

export class Causes {
	private readonly untold = new Map<string, Group & { looks: number }>();
	private readonly told = new Map<string, Group>();

	add(found: Case): void {
		const group = this.untold.get(found.cause) ?? {
			latest: found,
			count: 0,
			since: found.at,
			looks: 0,
		};
		group.count++;
		group.since = Math.min(group.since, found.at);
		if (found.at >= group.latest.at) group.latest = found;
		this.untold.set(found.cause, group);
	}

	/** Ends a look, and gives the groups to tell of. A cause has stopped if it has no case after `calmSince`. */
	async takeDue(now: number, calmSince: number): Promise<Group[]> {
		const due: Group[] = [];
		for (const [cause, group] of this.untold) {
			const hasStopped = group.latest.at <= calmSince;
			if (++group.looks < MOST_LOOKS && !hasStopped) continue;
			const last = this.told.get(cause);
			const isNews =
				!last ||
				now - last.latest.at >= BETWEEN_ALERTS_MS ||
				(hasStopped && group.count >= GROWTH * last.count) ||
				// Somebody has dealt with the last alert, and takes the cause for mended.
				!(await last.latest.lasts());
			if (!isNews) continue;
			this.untold.delete(cause);
			this.told.set(cause, group);
			due.push(group);
		}
		return due;
	}
}
