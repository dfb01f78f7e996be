import ms from 'ms';

import { postponement, type Failed, type HeldJob } from '../../../core/jobs/heldJobs';
import { quote } from '../../../core/problem';
import { parseRetryAfter } from '../../../core/retryAfter';
import { executionStateOf } from '../../../runtime/node/executionState';
import type { NodeRun } from '../../../runtime/node/nodeRun';
import { openStore } from '../../../runtime/node/openStore';
import { fromOneTo } from '../../fields/editorMarks';
import type { Operation } from '../../fields/operation';
import { optionsField } from '../../fields/options';
import { endAttempts, followUpOptions } from '../followUps';

const GIVE_UP_AFTER = '7 days';
const MOST_TRIES = 1_000_000;

/** Gives the function that says whether a job has been put back often enough, or for long enough. */
async function readGivingUp(
	run: NodeRun,
	jobs: HeldJob[],
): Promise<(job: HeldJob) => Failed | undefined> {
	const longestMs = run.settings.duration('options.giveUpAfter', GIVE_UP_AFTER, 1);
	const mostTries =
		run.settings.raw('options.maxTries') === undefined
			? Infinity
			: run.settings.number('options.maxTries', MOST_TRIES, 1, MOST_TRIES);
	const needsTime = jobs.some(({ postponedSince }) => postponedSince !== undefined);
	const now = needsTime ? await (await openStore(run)).claims.now() : 0;
	return ({ postponements = 0, postponedSince = now }) => {
		const tries = postponements + 1;
		if (tries < mostTries && now - postponedSince < longestMs) return undefined;
		const limit =
			tries < mostTries
				? `"Give Up After" is ${ms(longestMs, { long: true })}`
				: `"Max Tries" is ${mostTries}`;
		const message = `${quote(run.engine.node.name)} gave up after ${tries} ${tries === 1 ? 'try' : 'tries'}, because ${limit}. Redrive the job to begin the count again, or raise that option.`;
		return { outcome: 'dead', reason: 'gave_up', message };
	};
}

export const retryLater: Operation = {
	option: {
		name: 'Retry Later',
		value: 'retryLater',
		action: 'Retry a job later',
		description: 'Inside a job: try again after a time, such as when something is not ready yet',
	},
	fields: [
		{
			displayName: 'Retry After',
			name: 'retryAfter',
			type: 'string',
			default: '60 seconds',
			required: true,
			description:
				"A length of time, or a Retry-After header: seconds, a date or a Unix time. A header counts for one day at most. If it is missing, the trigger's Pause Between Attempts is used.",
		},
		{
			displayName: 'Hold the Whole Queue',
			name: 'holdQueue',
			type: 'boolean',
			default: false,
			description: 'Whether no other job starts until then either, as a 429 answer asks',
		},
		{
			displayName: "Hold the Job's Tenant",
			name: 'holdTenant',
			type: 'boolean',
			default: false,
			description:
				'Whether no other job of the same tenant starts until then either. Other tenants go on.',
			displayOptions: { show: { holdQueue: [false] } },
		},
		optionsField([
			...followUpOptions,
			{
				displayName: 'Give Up After',
				name: 'giveUpAfter',
				type: 'string',
				default: GIVE_UP_AFTER,
				description:
					'A job that gets here this long after it was first put back becomes a dead job. Without this option, that is 7 days.',
			},
			{
				displayName: 'Max Tries',
				name: 'maxTries',
				type: 'number',
				typeOptions: fromOneTo(MOST_TRIES),
				default: 100,
				description: 'A job that gets to Retry Later this many times becomes a dead job',
			},
			{
				displayName: 'Go Back To',
				name: 'goBackTo',
				type: 'string',
				default: '',
				placeholder: 'e.g. Check Status',
				description:
					'The name of the node at which a job that resumes begins its next attempt. Without this option, it is the call whose error or answer sent the item here.',
			},
		]),
	],

	async execute(run) {
		const jobBatch = executionStateOf(run.context).jobs;
		// Nothing could lift a hold on a test queue.
		const holdsQueue = run.settings.flag('holdQueue', false) && !jobBatch?.isTest;
		const holdsTenant = run.settings.flag('holdTenant', false) && !jobBatch?.isTest;
		const givingUp = await readGivingUp(run, jobBatch?.jobs ?? []);
		await endAttempts(
			run,
			'delayed',
			(index, job) => {
				const asked = parseRetryAfter(
					run.context.getNodeParameter('retryAfter', index),
					Date.now(),
				);
				const dead = job && givingUp(job);
				if (dead) {
					run.warn(dead.message);
					return dead;
				}
				const { delayMs } = asked ?? postponement(jobBatch ?? {});
				const delay = ms(delayMs, { long: true });
				if (!asked)
					run.hint(
						`"Retry After" is empty, so the job waits the trigger's Pause Between Attempts, ${delay}.`,
					);
				else if (asked.askedMs > delayMs) {
					const summary = `"Retry After" asks for ${ms(asked.askedMs, { long: true })}, and was cut to the limit of ${delay}`;
					run.alert(`${summary}.`, summary);
				}
				if (holdsTenant && job && job.tenant === undefined) {
					const summary = 'A job has no tenant, so no other job was held';
					run.alert(`${summary}. Add the option "Tenant" where it is enqueued.`, summary);
				}
				return {
					outcome: 'later',
					isCounted: true,
					delayMs,
					holdsQueue,
					holdsTenant: holdsTenant ? job?.tenant : undefined,
				};
			},
			{ nodeName: run.settings.text('options.goBackTo') },
		);
		if (jobBatch?.checkpoints) {
			const { resumesAt } = jobBatch.checkpoints.progress;
			run.hint(
				`The next attempt begins at ${resumesAt ? quote(resumesAt) : 'the top'}, and runs all that follows it again.`,
			);
		}
	},
};
