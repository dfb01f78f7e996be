import { oneOf } from '../../fields/operation';
import { cancelJob } from './cancelJob';
import { eraseJobs } from './eraseJobs';
import { forgetEvent } from './forgetEvent';

export const removeJobs = oneOf(
	{
		name: 'Remove Jobs',
		value: 'removeJobs',
		action: 'Remove jobs',
		description: 'Cancel jobs, erase their data, or forget that their events have come',
	},
	{ displayName: 'What to Do', name: 'whatToDo' },
	[
		[
			cancelJob,
			'Cancel',
			'The job is never tried again, whatever its state. It can still be looked up.',
		],
		[eraseJobs, 'Erase', 'The job and all its data are deleted, as for a privacy request'],
		[
			forgetEvent,
			'Forget Event',
			'The job is left alone, but its event runs again if it is sent again',
		],
	],
);
