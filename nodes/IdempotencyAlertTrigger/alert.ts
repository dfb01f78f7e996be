import { digestOf } from '../../core/ids';
import { isoTime, type Details } from '../../n8n/details';
import type { Finding } from '../../runtime/attention/finding';
import type { CatalogEntry } from '../../stores/catalog';

export interface Alert {
	/** The same whenever this interruption or death is seen. */
	id: string;
	/** The ID of an alert without which this one is not sent. */
	follows?: string;
	/** Without the input or payload: an alert is sent on to people, and those can hold secrets. */
	details: Details;
	/** The query of the dashboard's page about it. */
	page?: Record<string, string>;
}

export function alertOf(finding: Finding, queue?: CatalogEntry): Alert {
	const { status, summary, remedy, reason, count, since, job, occasion } = finding;
	return {
		id: digestOf(...(queue ? [queue.id] : []), ...occasion.map(String)),
		details: {
			...{ status, summary, message: remedy, reason, count, since: isoTime(since) },
			queue: queue?.name,
			// Not as `jobId`, or a workflow that deletes the jobs of its alerts would delete one that is alive.
			job: job && { jobId: job.id },
		},
		page: queue && { queue: queue.id, ...(job && { job: String(job.id) }) },
	};
}
