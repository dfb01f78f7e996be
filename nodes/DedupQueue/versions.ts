// Versions 1 and 2 offer each way to run or remove a job as an operation. Version 1 finds no finished job.

import type { INode, INodeProperties } from 'n8n-workflow';

import { operationField, type Operation } from '../fields/operation';
import { shownIf } from '../fields/options';
import { cancelJob } from './operations/cancelJob';
import { complete } from './operations/complete';
import { confirm } from './operations/confirm';
import { deleteDead } from './operations/deleteDead';
import { eraseJobs } from './operations/eraseJobs';
import { fail } from './operations/fail';
import { forgetEvent } from './operations/forgetEvent';
import { getCounts } from './operations/getCounts';
import { getJob, getJobWithoutHistory } from './operations/getJob';
import { listDead } from './operations/listDead';
import { listJobs } from './operations/listJobs';
import { pause, resume } from './operations/pause';
import { redriveDead } from './operations/redriveDead';
import { removeJob } from './operations/removeJob';
import { removeJobs } from './operations/removeJobs';
import { replayJobs } from './operations/replayJobs';
import { resolveCall } from './operations/resolveCall';
import { retryLater } from './operations/retryLater';
import { runJobs } from './operations/runJobs';
import { runNow } from './operations/runNow';

const inJob = [complete, fail, retryLater, confirm];
const finding = [getJob, listJobs, getCounts];
const separate = [
	...[listDead, redriveDead, runNow, replayJobs],
	...[cancelJob, removeJob, deleteDead, eraseJobs, forgetEvent],
];
const combined = [runJobs, removeJobs];

const around = (middle: Operation[]): Operation[] => [
	...inJob,
	...finding,
	resolveCall,
	...middle,
	pause,
	resume,
];

export const allOperations = around([...combined, ...separate]);

export const operationFields: INodeProperties[] = [
	...shownIf({ '@version': [1, 2] }, operationField(around(separate))),
	...shownIf({ '@version': [3] }, operationField(around(combined))),
];

export function operationsOf({ typeVersion }: INode): Operation[] {
	if (typeVersion >= 2) return allOperations;
	return allOperations.map((each) => (each === getJob ? getJobWithoutHistory : each));
}
