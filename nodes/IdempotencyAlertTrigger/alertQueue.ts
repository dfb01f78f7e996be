import type { IExecuteFunctions, INode } from 'n8n-workflow';

import type { Limits } from '../../core/jobs/store';
import { toScope, type Scope } from '../../core/scope';

/** Each trigger has a queue of its own, which is what makes its alerts survive crashes. */
export function alertQueueOf(context: Pick<IExecuteFunctions, 'getWorkflow' | 'getNode'>): Scope {
	return toScope(`${context.getWorkflow().id}/${context.getNode().id}`, 'alerts');
}

/** When a receiver refuses one alert, all those of its execution are sent again. So since version 2 each has its own. */
export function limitsOf({ typeVersion }: INode): Limits {
	return { concurrency: 1, batchSize: typeVersion < 2 ? 100 : 1 };
}
