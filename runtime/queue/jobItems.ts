import type { IBinaryData, IDataObject, INodeExecutionData } from 'n8n-workflow';

import { externalFilesIn } from '../../core/checkpoints/files';
import { decodePayload, type JobPayload } from '../../core/jobs/jobPayload';
import type { File } from '../../core/payloads';
import type { Job } from '../../core/jobs/store';
import { refuseTooLargeToEnqueue } from '../../core/limits';
import { redactionsIn } from '../../core/payloads';
import { REDACTED } from '../../core/redaction/redact';
import { inboundSecretsOf, secretsOf } from '../../n8n/executionSecrets';
import { contentOf, filesInJson, sizeOf } from '../../n8n/fileStorage';
import type { NodeRun } from '../node/nodeRun';

/** An item with its files' content, since n8n deletes those with the execution. One that is too large is refused unread. */
export async function payloadOf(
	{ context }: NodeRun,
	{ json, binary = {} }: INodeExecutionData,
): Promise<JobPayload> {
	const inJson = new Map(filesInJson(context, json).map((file) => [file.id, file]));
	let fileBytes = 0;
	for (const file of [...Object.values(binary), ...inJson.values()])
		fileBytes += await sizeOf(context, file);
	refuseTooLargeToEnqueue(json, fileBytes);

	const files = new Map<string, File>();
	for (const [name, file] of Object.entries(binary)) {
		const { fileName, fileExtension, mimeType, directory } = file;
		const about = { fileName, fileExtension, mimeType, directory };
		files.set(name, { content: await contentOf(context, file), about });
	}
	for (const file of inJson.values()) {
		const { id, fileName, mimeType } = file;
		files.set(id, { content: await contentOf(context, file), about: { id, fileName, mimeType } });
	}
	return { json, files, secrets: await inboundSecretsOf(context) };
}

/** A job's item with its secrets, which this execution then keeps out of what it stores. */
export async function itemToWorkOn(run: NodeRun, job: Job): Promise<INodeExecutionData> {
	const item = await itemOf(run, job, { withSecrets: true });
	secretsOf(run.context).noteItem(item.json, job.payloads.flatMap(redactionsIn));
	if (job.labels.replayOf && job.payloads.some((payload) => payload.includes(REDACTED))) {
		run.warn(
			`This replay has "${REDACTED}" in place of its request's tokens, which history does not keep. If the work needs one, use Dedup Queue's Remove Jobs with Forget Event, and have the event sent again.`,
		);
	}
	return item;
}

/** A job's item as it was enqueued, less its secrets unless they are asked for. */
export async function itemOf(
	{ context }: NodeRun,
	job: Job,
	options?: { withSecrets: boolean },
): Promise<INodeExecutionData> {
	const { json, files } = decodePayload(job, options);
	const binary: Array<[string, IBinaryData]> = [];
	const inJson = files.size > 0 ? externalFilesIn(json) : [];
	for (const [name, { content, about }] of files) {
		const copy = await context.helpers.prepareBinaryData(content, about.fileName, about.mimeType);
		if (about.id === undefined) binary.push([name, { ...copy, ...about }]);
		for (const file of inJson.filter(({ id }) => id === about.id))
			Object.assign(file, { id: copy.id, data: copy.data });
	}
	return {
		json: json as IDataObject,
		...(binary.length > 0 && { binary: Object.fromEntries(binary) }),
	};
}
