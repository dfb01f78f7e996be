import { configure } from 'safe-stable-stringify';

import type { CheckpointReply, CheckpointWrite } from '../jobs/store';
import { MAX_CHECKPOINT_BYTES } from '../limits';
import { externalId, isItemFile, type FileStorage, type StoredFile } from './files';
import { diff, snapshotOf, type Patch } from './patch';

/** One stored part. In its patch, the `data` of each file is that file's position among all `files`. */
export interface Part {
	patch: Patch;
	files: StoredFile[];
}

type Write = (part?: CheckpointWrite['part']) => Promise<CheckpointReply>;

/** Files that n8n keeps are copied only into this much of a checkpoint, to leave room for items. */
const ROOM_FOR_FILES = MAX_CHECKPOINT_BYTES / 2;

// The errors that nodes put into items can be circular.
const stringify = configure({ deterministic: false });

class TooLarge extends Error {}

/** Writes an execution's states: the first whole, and each later one as its difference from the last. */
export class CheckpointWriter {
	private saved?: object;
	private parts = 0;
	private bytes = 0;
	/** By ID or by content. */
	private readonly filePositions = new Map<string, number>();

	constructor(
		private readonly write: Write,
		private readonly storage: FileStorage,
	) {}

	async save(state: object): Promise<Exclude<CheckpointReply, 'gap'> | 'too_large'> {
		const snapshot = snapshotOf(state);
		const patch = diff(this.saved, snapshot) ?? { fields: [] };
		const text = await this.encode(patch).catch((error: unknown) => {
			if (!(error instanceof TooLarge)) throw error;
		});
		if (!text) return 'too_large';
		this.bytes += Buffer.byteLength(text);
		if (this.bytes > MAX_CHECKPOINT_BYTES) return 'too_large';

		const reply = await this.write({ place: this.parts++, text });
		this.saved = snapshot;
		if (reply !== 'gap') return reply;
		[this.saved, this.parts, this.bytes] = [undefined, 0, 0];
		this.filePositions.clear();
		return await this.save(state);
	}

	private async encode(patch: Patch): Promise<string> {
		const files: StoredFile[] = [];
		let bytes = this.bytes;
		// Counted on the way, so that a huge output is refused before it has been copied.
		const count = (more: number): void => {
			if ((bytes += more) > MAX_CHECKPOINT_BYTES) throw new TooLarge();
		};
		const patchText = stringify(patch, (_name, value: unknown) => {
			count(typeof value === 'string' ? value.length : Number(value !== undefined));
			if (typeof value === 'bigint') return String(value);
			if (!isItemFile(value)) return value;
			const id = externalId(value);
			if (!this.filePositions.has(id ?? value.data)) {
				this.filePositions.set(id ?? value.data, this.filePositions.size);
				files.push(id ? { id } : { base64: value.data });
				count(value.data.length);
			}
			return { ...value, data: String(this.filePositions.get(id ?? value.data)) };
		});
		for (const file of files) {
			if (!file.id) continue;
			// A file that cannot be read now is referred to, as a large one is.
			file.base64 = await this.contentOf(file.id, ROOM_FOR_FILES - bytes).catch(() => undefined);
			bytes += file.base64?.length ?? 0;
		}
		return `{"patch":${patchText},"files":${JSON.stringify(files)}}`;
	}

	private async contentOf(id: string, roomBytes: number): Promise<string | undefined> {
		if (((await this.storage.sizeOf(id)) * 4) / 3 > roomBytes) return undefined;
		return (await this.storage.read(id)).toString('base64');
	}
}
