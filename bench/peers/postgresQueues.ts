import assert from 'node:assert/strict';

import { makeWorkerUtils } from 'graphile-worker';
import { PgBoss } from 'pg-boss';

import type { Server } from '../../test/support/servers';
import { inBatches, type Runner } from '../measure';
import type { Stage } from '../stage';

export async function pgBoss(stage: Stage, { credential }: Server, size: number): Promise<Runner> {
	const boss = await new PgBoss({ ...credential, supervise: false, schedule: false }).start();
	stage.defer(() => boss.stop());
	await boss.createQueue('bench', { policy: 'exclusive' });
	return inBatches('pg-boss', size, (batch) =>
		boss.insert(
			'bench',
			batch.map((data) => ({ data, singletonKey: data.id })),
		),
	);
}

export async function graphileWorker(stage: Stage, server: Server, size: number): Promise<Runner> {
	const pgPool = stage
		.pool(server)
		.on('error', assert.fail)
		.on('connect', (client) => client.on('error', assert.fail));
	const utils = await makeWorkerUtils({ pgPool });
	stage.defer(() => utils.release());
	await utils.migrate();
	return inBatches('graphile-worker', size, (batch) =>
		utils.addJobs(batch.map((payload) => ({ identifier: 'bench', payload, jobKey: payload.id }))),
	);
}
