import { canActOn, resolveCalls, type JobAction } from '../../../admin/jobActions';
import { parseResult } from '../../../core/calls/parseResult';
import { needsReview, type Doubt } from '../../../core/calls/review';
import { Settings } from '../../../n8n/settings';
import type { NodeRun } from '../../../runtime/node/nodeRun';
import type { Operation } from '../../fields/operation';
import { queueField } from '../../fields/queueField';
import { openQueue, type OpenQueue } from '../admin';
import { actOnMatching, bulkFields, FILTER_CHOICE } from '../bulk';
import { jobIdField, readJobId } from '../lookup';

export const resolveCall: Operation = {
	option: {
		name: 'Resolve Call',
		value: 'resolveCall',
		action: 'Say whether a call happened',
		description:
			'Tell a job that has stopped for review whether its request went through, so that it goes on',
	},
	fields: [
		queueField,
		{
			displayName: 'Jobs',
			name: 'jobs',
			type: 'options',
			noDataExpression: true,
			options: [{ name: 'One for Each Item', value: 'each' }, FILTER_CHOICE],
			default: 'each',
		},
		jobIdField({ jobs: ['each'] }),
		...bulkFields({ jobs: ['filter'] }),
		{
			displayName: 'Answer',
			name: 'answer',
			type: 'options',
			options: [
				{ name: 'It Happened', value: 'happened', description: 'The job goes on after the call' },
				{ name: 'It Did Not', value: 'notHappened', description: 'The job makes the call' },
			],
			// Either answer does harm if it is wrong, so neither is chosen for the user.
			default: '',
			required: true,
			description: 'Look in the other service whether the request went through',
		},
		{
			displayName: 'Result',
			name: 'result',
			type: 'string',
			default: '',
			hint: 'Optional',
			placeholder: 'e.g. { "id": "ch_123" }',
			description:
				'What the call would have returned, as JSON. Without it, the next node gets an empty item.',
			displayOptions: { show: { answer: ['happened'] } },
		},
		{
			displayName: 'Call',
			name: 'call',
			type: 'string',
			default: '',
			hint: 'Optional',
			placeholder: 'e.g. 13',
			description:
				'The number of the item, or the "callId" from the job\'s "callsInDoubt". Without it, the answer is for all the job\'s calls in doubt.',
			displayOptions: { show: { jobs: ['each'] } },
		},
	],

	async execute(run) {
		const opened = await openQueue(run);
		if (run.settings.choice('jobs', ['each', 'filter'], 'each') === 'filter')
			return await actOnMatching(run, opened, actionOf(run.settings), 'resolved');
		const asked = await run.readEach((index) => ({
			index,
			id: readJobId(run, index),
			action: actionOf(Settings.ofItem(run.context, index)),
		}));
		// One by one, because several items may answer for the calls of one job.
		for (const { index, id, action } of asked) {
			const status = await resolve(run, opened, id, action);
			run.send(0, index, () => ({ status, queue: opened.queue.name, jobId: id }), true);
		}
	},
};

function actionOf(settings: Settings): JobAction {
	const happened = settings.choice('answer', ['happened', 'notHappened'], '') === 'happened';
	const call = settings.text('call').toLowerCase();
	return resolveCalls({
		answer: { happened, result: happened ? parseResult(settings.value('result')) : undefined },
		matches:
			call === '' ? undefined : ({ id, item = 1 }: Doubt) => id === call || item === Number(call),
	});
}

async function resolve(
	run: NodeRun,
	{ store, queue }: OpenQueue,
	id: number,
	action: JobAction,
): Promise<string> {
	for (;;) {
		const [{ job }] = await store.jobs.find(queue.id, [{ id }], false);
		if (!job || !canActOn(action, job)) {
			const isInReview = job && needsReview(job);
			run.warn(
				isInReview
					? '"Call" matches none of the calls that the job asks about.'
					: 'Some of these jobs are not in review, and were left alone.',
			);
			return isInReview ? 'no_such_call' : 'not_in_review';
		}
		// It fails if somebody else has answered for another of the job's calls meanwhile.
		if ((await action.apply({ store, queue: queue.id, token: run.token }, [job])).size > 0)
			return 'resolved';
	}
}
