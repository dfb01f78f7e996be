import type { ISourceData } from 'n8n-workflow';

import type { ClaimTracker } from '../../core/claims/claimTracker';
import type { Wait } from '../../core/destinations/gate';
import type { Ending } from '../../core/ending';
import type { Problem } from '../../core/problem';
import type { ExecutionState } from '../node/executionState';
import type { Failure } from './failure';
import type { ItemRef } from './lineage';

export interface NodeRunRef {
	name: string;
	runIndex: number;
}

export interface RetryTarget {
	/** The run whose answer has sent the items this way. */
	from: NodeRunRef;
	/** The outputs that the items have left by since a node chose their way. */
	way: ISourceData[];
	/** Whether they are the errors of that run, and no work has been done about them. */
	isPlainError: boolean;
	/** Whether the node that chose sent no item another way. */
	takesAllItems: boolean;
}

/** What a job that resumes does about its calls. */
export interface JobHooks {
	/** Whether its workflow has an Error Workflow, or an earlier attempt has started those of its sub-workflows. */
	readonly isWatched: boolean;
	readonly keeper: ExecutionState['keeper'];
	/** Whether the job is bound to run again, whatever the rest of this attempt does. */
	readonly isPutOff: boolean;
	/** Whether it is to come back after a pause, which uses up no attempt. */
	readonly isPostponed: boolean;
	/** Whether the next attempt would begin before the nodes that finish now. */
	readonly isBehind: boolean;
	/** That Lock node has put the job off. */
	onBusyLock(nodeName: string): void;
	/** A node of the job's own workflow has not finished. Gives the reason if the job waits for its destination instead of failing. */
	waitOut(failure: Failure): Promise<string | undefined>;
	/** Whether the job would be dead after a call's failure. Gives the wait if it would wait for the destination. */
	isFinal(failure: Failure): Promise<boolean | Wait>;
	/** A node of the job's own workflow is about to fail. Gives the error to throw. */
	onFailure(failure: Failure): Promise<unknown>;
	/** A Stop and Error node there is about to run. Returns the calls that the job goes back to. */
	onStop(target: RetryTarget | undefined, items: ItemRef[]): Promise<string[]>;
	/** A timed Wait there is about to suspend the execution. Returns false if it must. */
	waitInQueue(delayMs: number): boolean;
	/** A sub-workflow has failed with open claims, which the job keeps if it comes back. */
	keep(tracker: ClaimTracker, ending: Ending): void;
	/** The job cannot go on yet, which costs it no attempt. */
	putOff(): void;
	/** No further attempt can help. */
	giveUp(problem: Problem): void;
}
