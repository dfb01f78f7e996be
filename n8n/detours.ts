// A detour is an extra run of one of our nodes, which we put on n8n's stack of due nodes. It is how
// our code gets to run, or to stop the execution, at a point where the user has drawn none of our nodes.

import type { IDataObject, IExecuteData, INode, Workflow } from 'n8n-workflow';

import type { JobRef } from '../core/jobs/store';
import type { Problem } from '../core/problem';
import type { Scope } from '../core/scope';
import type { PortableDelivery } from '../core/senders/request';

/** The execution was started for `count` jobs that have died where no execution saw it. */
export interface DeadJobs {
	kind: 'deadJobs';
	queue: Scope;
	jobs: JobRef[];
	count: number;
}

export type Detour =
	| DeadJobs
	/** "Retry execution" is about to go on past this node. */
	| { kind: 'retry' }
	/** A job is about to go on past this node from its checkpoint, or an execution after a long Wait. */
	| { kind: 'resume' }
	/** The first node to run after a long Wait. `then` has the names of those that need a detour after it. */
	| { kind: 'afterWait'; then?: string[] }
	/** The execution was started for a webhook request that could not be stored. */
	| { kind: 'unstored'; request: PortableDelivery }
	/** The execution was started for a webhook request that waits in n8n's database for the store. */
	| { kind: 'kept' }
	/** The execution was started for a webhook request whose queue seems to have no trigger. */
	| { kind: 'noTrigger' }
	/** The execution was started for a webhook request whose events of those types were all dropped. */
	| { kind: 'noMatch'; types: string[] }
	/** A sub-workflow of a job is about to start. */
	| { kind: 'subWorkflow'; token: string }
	| { kind: 'stop'; code: string; message: string; remedy: string };

const FIELD = 'idempotencyDetour';

export function stopWith({ code, message, remedy }: Problem): Detour {
	return { kind: 'stop', code, message, remedy };
}

/** The input item that sends a node on a detour. A webhook can start an execution with it. */
export function detourItem(detour: Detour): IDataObject {
	return { [FIELD]: detour };
}

export function detourTo(workflow: Workflow, node: INode, detour: Detour): IExecuteData {
	const input = [{ json: detourItem(detour) }];
	// On a second input where n8n allows it, because a node that was disabled passes its first on.
	const main = workflow.settings.executionOrder === 'v1' ? [[], input] : [input];
	return { node, data: { main }, source: null };
}

export function detourOf({ data, source }: IExecuteData): Detour | undefined {
	// An item that came from another node is a user's, whatever its fields are called.
	return source ? undefined : (data.main.at(-1)?.[0]?.json[FIELD] as Detour | undefined);
}
