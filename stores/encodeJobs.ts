// New jobs and the ends of attempts, as both stores take them.

import {
	anyTenantDigest,
	ownEventDigest,
	replayDigest,
	sharedEventDigest,
	tenantDigest,
	versionDigest,
} from '../core/keys/jobDigests';
import type { NewJob } from '../core/jobs/newJob';
import type { Settlement } from '../core/jobs/store';
import type { WireEvent, WireNewJob, WireSettlement, WireTenant } from './operations';

const encodeMessage = (message: string): string => JSON.stringify(message.slice(0, 2000));

export function encodeTenant(name?: string): WireTenant | undefined {
	return name === undefined ? undefined : { id: tenantDigest(name), name: JSON.stringify(name) };
}

/** An event ID, if any, and what tells its tenant's from another's. */
export function encodeEvent(event?: string, tenant?: string): WireEvent {
	if (tenant === undefined) return { event };
	return {
		event,
		ownEvent: event && ownEventDigest(event, tenant),
		tenant: tenantDigest(tenant),
		tenantLabel: `"tenant":${JSON.stringify(tenant)}`,
	};
}

export function encodeNewJob(job: NewJob): WireNewJob {
	const { event, group, plainGroup, labels, version } = job;
	return {
		...encodeEvent(event, labels.tenant),
		sharedEvent: event && labels.tenant && sharedEventDigest(event),
		...(plainGroup && { alias: anyTenantDigest(plainGroup), formerGroup: plainGroup }),
		...(labels.replayOf && { alias: replayDigest(labels.replayOf) }),
		labels: JSON.stringify(labels),
		group,
		payload: job.payload,
		bytes: job.bytes,
		priority: job.priority,
		delayMs: job.delayMs,
		runAt: job.runAt,
		replays: job.replays,
		version,
		versionDigest: version && group && versionDigest(group),
		fault: job.fault && encodeMessage(job.fault),
	};
}

export function encodeSettlement(settlement: Settlement): WireSettlement {
	if (settlement.outcome === 'done') return settlement;
	const encoded = {
		...settlement,
		message: settlement.message === undefined ? undefined : encodeMessage(settlement.message),
		holdsTenant: settlement.outcome === 'later' ? encodeTenant(settlement.holdsTenant) : undefined,
	};
	return encoded;
}
