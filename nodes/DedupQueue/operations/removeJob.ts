import { Problem } from '../../../core/problem';
import { optionsOf, type Operation } from '../../shared/operation';
import { includeDetailsOption } from '../../shared/options';
import { findFields, findJobs, openDesk } from '../admin';

export const removeJob: Operation = {
	option: {
		name: 'Remove Job',
		value: 'removeJob',
		action: 'Remove a job',
		description: 'Delete a job that is not running',
	},
	outputs: [''],
	fields: [...findFields('removeJob'), optionsOf('removeJob', [includeDetailsOption])],

	async execute(run) {
		const desk = await openDesk(run);
		const matches = await findJobs(run, desk, false);
		const removed = await desk.admin.discard(
			desk.queue.id,
			matches.flatMap(({ job }) => job?.id ?? []),
			false,
		);
		for (const { index, id, job } of matches) {
			if (job && !removed.has(job.id)) {
				run.reject(index, hasStarted(job.id));
				continue;
			}
			if (!job)
				run.warn('Some of these jobs are not in the queue, so there was nothing to remove.');
			run.send(0, index, () => ({
				status: job ? 'removed' : 'not_found',
				jobId: id,
				queue: desk.queue.name,
			}));
		}
	},
};

function hasStarted(id: number): Problem {
	return new Problem(
		'job_running',
		`Job ${id} has started, so it was not removed`,
		'Wait for its execution to end, or stop it, then remove the job if it is still there.',
	);
}
