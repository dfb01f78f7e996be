import type { AssignedJob, Assignment } from '../../core/jobs/assignment';
import { assignmentBehind, ledgerOf } from './ledger';
import type { NodeRun } from './nodeRun';
import { tracer } from './pairing';

/** Returns a function that gives the jobs that an input item came from, if its pairing says. */
export function tracedJobs(
	run: NodeRun,
	{ jobs, triggerName }: Assignment & { triggerName: string },
): (index: number) => AssignedJob[] | undefined {
	const trace = tracer(run, ({ name }) => name === triggerName);
	return (index) => {
		const { origins, lostAt } = trace(index);
		if (origins.length === 0 || lostAt !== undefined) return undefined;
		return origins.map((origin) => jobs[origin.index]);
	};
}

export interface ItemJobs {
	assignment: Assignment;
	/** Whether the jobs are those of the execution that called this sub-workflow. */
	areParents: boolean;
	/** The jobs that an input item may have come from. */
	of: (index: number) => AssignedJob[];
}

/** Gives nothing unless a queue started this execution, or the one that called it. */
export function itemJobs(run: NodeRun): ItemJobs | undefined {
	const own = ledgerOf(run.context).jobs;
	if (own) {
		const traced = tracedJobs(run, own);
		return { assignment: own, areParents: false, of: (index) => traced(index) ?? own.jobs };
	}
	const assignment = assignmentBehind(run.context, run.engine.parentExecutionId);
	return assignment && { assignment, areParents: true, of: () => assignment.jobs };
}
