// What a call is given, and what it gives back.

import type { INode } from 'n8n-workflow';

import type { Place } from '../../core/calls/review';
import type { Gate } from '../../core/destinations/gate';
import type { KeySource } from './callKeys';
import type { Failure } from './failure';
import type { NodeKind } from './nodeKinds';

export interface CallPlan {
	id: string;
	node: INode;
	/** What stays the same when the node is drawn again. */
	nodeId: string;
	kind: NodeKind;
	place: Place;
	/** Its item among its node's several. An older agent's tools have the agent's. */
	itemIndex?: number;
	/** Whether the user has said that it may be repeated. */
	mayRepeat: boolean;
	/** Present if it may pass on a link to a Wait: the execution that the link leads to. */
	linksTo?: string;
	/** Whether its node's error output waits until the failure is final. */
	defersErrors: boolean;
	keys: KeySource;
	gate?: Gate;
	/** The language model that is connected to its node. */
	model?: INode;
	/** Present if the node has tools: how many times it has asked n8n's engine to run some. */
	agentTurn?: number;
	/** Told when the call has reached outside. */
	onReach(wrote: boolean): void;
}

/** How a call's output is read, and how it is made from a person's result. */
export interface Work<Output> {
	run(): Promise<Output>;
	fromResult(result: unknown): Output;
	/** The error that an output stands for, if the node handled one. */
	errorIn?(output: Output): unknown;
	/** Whether such an output is final. If not, a later attempt makes the call again. */
	keepsErrors: boolean;
	/** Whether the call goes on after this output: at its tools' results or in the next attempt, or after a Wait. */
	goesOn?(output: Output): 'later' | 'afterWait' | undefined;
	/** For output that depends on nothing outside: a digest of its inputs, if it is worth keeping. */
	madeFrom?(): string | undefined;
}

/** With both, the node has handled its error. */
export interface Made<Output> {
	output?: Output;
	failure?: Failure;
}
