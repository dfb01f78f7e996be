import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { createGunzip, createInflate } from 'node:zlib';

import getRawBody from 'raw-body';

import { MAX_JOB_BYTES } from '../core/limits';

/** Bodies up to this size are always read, so that large ones which stall keep no ordinary request out. */
const SMALL_BYTES = 64 * 1024;
/** For all that bodies have beyond that, until they are answered. */
const SHARED_BYTES = 4 * MAX_JOB_BYTES;

/** Those that n8n unpacks. */
const UNPACKERS = new Map([
	['gzip', createGunzip],
	['deflate', createInflate],
]);

let sharedBytesInUse = 0;

export type Unread = 'too_large' | 'unreadable' | 'no_room';

/** A request's body, which counts against the server's memory until it is released. */
export class Body {
	private bytes = 0;
	private sharedBytes = 0;

	constructor(private readonly incoming: IncomingMessage) {}

	async read(): Promise<Buffer | Unread> {
		const { incoming } = this;
		const unpacker = UNPACKERS.get(incoming.headers['content-encoding'] ?? '')?.();
		if (unpacker) incoming.once('error', (error) => unpacker.destroy(error)).pipe(unpacker);
		const stream: Readable = unpacker ?? incoming;
		const length = unpacker ? undefined : incoming.headers['content-length'];
		let hasRoom = true;
		const count = (chunk: Buffer): void => {
			if (!hasRoom || this.add(chunk.length)) return;
			hasRoom = false;
			stream.emit('error', new Error('No room'));
		};
		const reading = getRawBody(stream, { length, limit: MAX_JOB_BYTES });
		stream.on('data', count);
		try {
			return await reading;
		} catch (error) {
			stream.off('data', count);
			incoming.unpipe();
			unpacker?.destroy();
			// A sender that is still sending would not see the answer.
			incoming.resume();
			if ((error as getRawBody.RawBodyError).status === 413) return 'too_large';
			return hasRoom ? 'unreadable' : 'no_room';
		}
	}

	release(): void {
		sharedBytesInUse -= this.sharedBytes;
		this.sharedBytes = 0;
	}

	private add(bytes: number): boolean {
		this.bytes += bytes;
		const more = Math.max(this.bytes - SMALL_BYTES, 0) - this.sharedBytes;
		if (more > 0 && sharedBytesInUse + more > SHARED_BYTES) return false;
		this.sharedBytes += more;
		sharedBytesInUse += more;
		return true;
	}
}
