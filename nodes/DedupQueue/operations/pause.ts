import type { Operation } from '../../shared/fields/operation';
import { openQueue, queueFieldOf } from '../admin';

function setPaused(paused: boolean, option: Operation['option']): Operation {
	return {
		option,
		outputs: [''],
		fields: [queueFieldOf(option.value)],
		async execute(run) {
			const { store, queue } = await openQueue(run);
			await store.jobs.setPaused(queue.id, paused);
			for (const index of run.items.keys())
				run.send(
					0,
					index,
					() => ({ status: paused ? 'paused' : 'active', queue: queue.name }),
					true,
				);
		},
	};
}

export const pause = setPaused(true, {
	name: 'Pause',
	value: 'pause',
	action: 'Pause a queue',
	description: 'Start no more jobs. Running ones finish, and new ones are still stored.',
});

export const resume = setPaused(false, {
	name: 'Resume',
	value: 'resume',
	action: 'Resume a queue',
	description: 'Start jobs again, after a pause or a hold',
});
