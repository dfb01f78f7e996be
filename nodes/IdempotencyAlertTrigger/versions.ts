import type { INode } from 'n8n-workflow';

import type { Limits } from '../../core/jobs/store';

/** When a receiver refuses one alert, all those of its execution are sent again. So since version 2 each has its own. */
export function limitsOf({ typeVersion }: INode): Limits {
	return { concurrency: 1, batchSize: typeVersion >= 2 ? 1 : 100 };
}
