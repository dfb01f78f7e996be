import { randomUUID } from 'node:crypto';

import { createPostgresBackend, Queue, Worker } from 'bullmq';

import { HOST, PASSWORD, type Server } from '../../test/support/servers';
import type { Event } from '../measure';
import type { Stage } from '../stage';

/** A new queue on either store. Like ours, it deletes a job that is done. */
export async function bullmq(stage: Stage, { store, port, credential }: Server) {
	const name = randomUUID();
	const connection: any =
		store === 'redis' ? { host: HOST, port, password: PASSWORD } : { ...credential, migrate: true };
	const backend: any = store === 'redis' ? undefined : createPostgresBackend;
	const queue = new Queue(
		name,
		{ connection, defaultJobOptions: { removeOnComplete: true } },
		backend,
	);
	stage.defer(() => queue.close());
	await queue.waitUntilReady();

	return {
		add: (event: Event) => queue.add('job', event, { jobId: event.id }),
		addBulk: (batch: Event[]) =>
			queue.addBulk(batch.map((data) => ({ name: 'job', data, opts: { jobId: data.id } }))),
		/** Connected, but not yet running. */
		async worker(concurrency: number, onJob: () => void = () => undefined) {
			const worker = new Worker(
				name,
				() => Promise.resolve(onJob()),
				{ connection, concurrency, autorun: false },
				backend,
			);
			stage.defer(() => worker.close());
			await worker.waitUntilReady();
			return worker;
		},
	};
}
