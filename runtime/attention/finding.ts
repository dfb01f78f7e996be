import ms from 'ms';

import type { Job } from '../../core/jobs/store';

/** Something that needs attention. The overview shows it at once, and an alert follows if it lasts. */
export interface Finding {
	status:
		| 'unsafe_store'
		| 'lost'
		| 'refused'
		| 'quiet'
		| 'no_trigger'
		| 'backlog'
		| 'stuck_group'
		| 'failing';
	/** Has no key, group, tenant or error, since a waiting alert keeps it where erasing does not reach. */
	summary: string;
	remedy?: string;
	reason?: string;
	count?: number;
	since?: number;
	/** The job to look at. */
	job?: Job;
	/** Within a queue, findings with the same occasion share one alert. */
	occasion: Array<string | number>;
	/** When its alert is due, if not at once. */
	alertsAt?: number;
	/** Set once the overview has shown it long enough, if nothing that a person does could end it. */
	isOld?: boolean;
}

export const DAY_MS = 86_400_000;

export function lengthOf(spanMs: number): string {
	return ms(Math.max(spanMs, 1000), { long: true });
}
