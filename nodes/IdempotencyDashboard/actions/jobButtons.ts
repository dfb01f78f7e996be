import { JOB_ACTIONS, resolveCalls, type JobAction } from '../../../admin/jobActions';
import { parseResult } from '../../../core/calls/parseResult';
import type { PageRequest } from '../pageRequest';

export interface JobButton {
	action: JobAction;
	label: string;
	/** As in "Redrive 3 jobs?" and "3 jobs were redriven". */
	verb: string;
	done: string;
	meaning: string;
	/** Whether it neither deletes nor repeats work. */
	isHarmless?: boolean;
	/** Present if it answers whether a call has happened. */
	happened?: boolean;
}

const answering = (
	happened: boolean,
): Pick<JobButton, 'action' | 'happened' | 'verb' | 'done'> => ({
	action: resolveCalls({ answer: { happened } }),
	happened,
	verb: `Answer "${happened ? 'It happened' : 'It did not'}" for`,
	done: 'answered',
});

export const JOB_BUTTONS: Record<string, JobButton> = {
	happened: {
		...answering(true),
		label: 'It happened',
		meaning:
			'The job goes on after the call, and does not make it again. If the call was partly done, the rest of it stays undone.',
	},
	notHappened: {
		...answering(false),
		label: 'It did not',
		meaning: 'The job makes the call. If it had happened after all, it then happens twice.',
	},
	redrive: {
		...{ action: JOB_ACTIONS.redrive, label: 'Redrive', verb: 'Redrive', done: 'redriven' },
		meaning:
			'A job gets all its attempts again. If it has a checkpoint, calls that have finished are not made again.',
		isHarmless: true,
	},
	startOver: {
		...{ action: JOB_ACTIONS.startOver, label: 'Start over', verb: 'Restart', done: 'restarted' },
		meaning: 'A job runs from the top. Nodes that have finished run again.',
	},
	runNow: {
		...{
			action: JOB_ACTIONS.runNow,
			label: 'Run now',
			verb: 'Bring forward',
			done: 'brought forward',
		},
		meaning: 'A job is due at once, but does not pass the others of its group.',
		isHarmless: true,
	},
	replay: {
		...{ action: JOB_ACTIONS.replay, label: 'Replay', verb: 'Replay', done: 'replayed' },
		meaning:
			'A new job runs from the top with the same item and a new key for the provider, so its effects happen again.',
	},
	delete: {
		...{ action: JOB_ACTIONS.delete, label: 'Delete', verb: 'Delete', done: 'deleted' },
		meaning: 'A job is given up for good, with its payload. This cannot be undone.',
	},
	cancel: {
		...{ action: JOB_ACTIONS.cancel, label: 'Cancel', verb: 'Cancel', done: 'cancelled' },
		meaning:
			'A job is never tried again. An execution that is at work goes on until its next checkpoint or Confirm node.',
	},
	forgetEvent: {
		...{
			action: JOB_ACTIONS.forgetEvent,
			label: 'Forget event ID',
			verb: 'Forget the event IDs of',
			done: 'opened to a resend',
		},
		meaning: 'An event runs again if its sender sends it again.',
	},
	erase: {
		...{ action: JOB_ACTIONS.erase, label: 'Erase', verb: 'Erase', done: 'erased' },
		meaning:
			"All that is kept of a job is deleted: its payload, checkpoint and history. One that has not run never will. This cannot be undone. It does not reach a replay of the job, which is a job of its own, nor a Guard's keys or n8n's executions. To erase all of a tenant, filter the list of all jobs by that tenant alone.",
	},
};

/** Erasing has a box to tick. An answer can have a result, and be for one call. */
export function actionOf({ action, happened }: JobButton, { field }: PageRequest): JobAction {
	if (happened === undefined)
		return action === JOB_ACTIONS.erase && field('forget') ? JOB_ACTIONS.eraseAndForget : action;
	return resolveCalls({
		answer: { happened, result: happened ? parseResult(field('result')) : undefined },
		matches: field('call') ? ({ id }) => id === field('call') : undefined,
	});
}
