import { oneOf } from '../../fields/operation';
import { redriveDead } from './redriveDead';
import { replayJobs } from './replayJobs';
import { runNow } from './runNow';

export const runJobs = oneOf(
	{
		name: 'Run Jobs',
		value: 'runJobs',
		action: 'Run jobs',
		description:
			'Retry jobs that have failed for good, start delayed ones now, or repeat finished ones',
	},
	{ displayName: 'Which Jobs', name: 'whichJobs' },
	[
		[
			redriveDead,
			'Dead Jobs (Redrive)',
			'They have failed for good. Each goes on where it stopped.',
		],
		[runNow, 'Delayed Jobs (Run Now)', 'They wait for their time, or for their next attempt'],
		[replayJobs, 'Finished Jobs (Replay)', 'All their work is done once more, from the top'],
	],
);
