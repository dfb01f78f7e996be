import { Problem, quote } from '../problem';
import type { Part } from './checkpointWriter';
import { isItemFile, type FileStorage, type ItemFile, type StoredFile } from './files';
import { applyPatch } from './patch';

export interface Checkpoint {
	state: unknown;
	/** Makes the files in the state files of the present execution. */
	restoreFiles(storage: FileStorage): Promise<void>;
}

/** Puts together the state that a `CheckpointWriter` saved last. */
export function readCheckpoint(parts: string[]): Checkpoint {
	const [stored, carried]: [StoredFile[], ItemFile[]] = [[], []];
	let state: unknown;
	for (const text of parts) {
		const { patch, files } = JSON.parse(text, (_name, value: unknown) => {
			if (isItemFile(value)) carried.push(value);
			return value;
		}) as Part;
		state = applyPatch(state, patch);
		for (const file of files) stored.push(file);
	}

	async function restoreFiles(storage: FileStorage): Promise<void> {
		const copies = new Map<StoredFile, Partial<ItemFile>>();
		for (const about of carried) {
			const file = stored[Number(about.data)];
			if (!copies.has(file))
				copies.set(file, file.id ? await copyOf(file, about, storage) : { data: file.base64 });
			Object.assign(about, copies.get(file));
		}
	}
	return { state, restoreFiles };
}

async function copyOf(
	file: StoredFile,
	about: ItemFile,
	storage: FileStorage,
): Promise<Partial<ItemFile>> {
	try {
		return await storage.copy(file, about);
	} catch (error) {
		if (file.base64 !== undefined) throw error;
		throw new Problem(
			'checkpoint_failed',
			`The file ${quote(about.fileName ?? about.mimeType)} is not in the checkpoint, which holds only smaller ones, and n8n's copy from the earlier execution cannot be read`,
			'If that execution has been deleted, redrive the job with Start Over. To keep such files, have the workflow save failed executions.',
		);
	}
}
