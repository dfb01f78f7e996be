import fc from 'fast-check';

import { CheckpointWriter } from '../../core/checkpoints/checkpointWriter';
import type { FileStorage } from '../../core/checkpoints/files';
import { readCheckpoint } from '../../core/checkpoints/readCheckpoint';
import { MAX_CHECKPOINT_BYTES } from '../../core/limits';

/** A writer on a list of parts, and on a storage that holds these files. */
function setUp(files = new Map<string, Buffer>()) {
	const parts: string[] = [];
	const storage: FileStorage = {
		sizeOf: (id) => Promise.resolve(files.get(id)!.length),
		read: (id) => Promise.resolve(files.get(id)!),
		copy({ id, base64 }) {
			const content = base64 === undefined ? files.get(id!) : Buffer.from(base64, 'base64');
			if (!content) return Promise.reject(new Error('Not found'));
			const copy = { id: `database:copy ${files.size}`, data: 'database' };
			files.set(copy.id, content);
			return Promise.resolve(copy);
		},
	};
	const writer = new CheckpointWriter((part) => {
		if (part!.place === 0) parts.length = 0;
		return Promise.resolve(
			part!.place === parts.length ? (parts.push(part!.text), 'saved') : 'gap',
		);
	}, storage);
	async function read(): Promise<any> {
		const checkpoint = readCheckpoint(parts);
		await checkpoint.restoreFiles(storage);
		return checkpoint.state;
	}
	return { writer, parts, read };
}

describe('a checkpoint', () => {
	it('reads back as the state that was saved last, whatever changed in between', async () => {
		const name = fc.constantFrom('a', 'b', '__proto__', 'value', 'fields');
		const value = fc.jsonValue({ maxDepth: 2 });
		const change = fc.record({
			kind: fc.constantFrom('set', 'delete', 'push', 'unshift', 'shift', 'reverse', 'splice'),
			...{ name, value, saves: fc.boolean() },
		});
		await fc.assert(
			fc.asyncProperty(fc.array(change, { maxLength: 30 }), async (changes) => {
				const { writer, read } = setUp();
				const state = { fields: Object.create(null), list: [] as unknown[] };
				for (const { kind, name, value, saves } of changes) {
					if (kind === 'set') state.fields[name] = value;
					else if (kind === 'delete') delete state.fields[name];
					else if (kind === 'splice') state.list.splice(1, 1, value);
					else state.list[kind](value);
					if (saves) await writer.save(state);
				}
				await writer.save(state);
				expect(await read()).toEqual(JSON.parse(JSON.stringify(state)));
			}),
			{ seed: 1, numRuns: 300 },
		);
	});

	it('is written whole again after the store has lost a part', async () => {
		const { writer, parts, read } = setUp();
		await writer.save({ runs: [1] });
		parts.length = 0;
		expect(await writer.save({ runs: [1, 2] })).toBe('saved');
		expect(await read()).toEqual({ runs: [1, 2] });
	});

	it('gives values that JSON lacks as n8n shows them', async () => {
		const { writer, read } = setUp();
		const circular: any = {};
		circular.self = circular;
		await writer.save({ runs: [{ at: new Date(0), big: 2n ** 64n, circular }] });
		expect((await read()).runs).toEqual([
			{
				at: '1970-01-01T00:00:00.000Z',
				big: '18446744073709551616',
				circular: { self: expect.stringContaining('Circular') },
			},
		]);
	});

	it("holds a file once however many items carry it, and leaves users' look-alikes alone", async () => {
		const { writer, parts, read } = setUp();
		const file = { data: 'QUJD'.repeat(1000), mimeType: 'text/plain' };
		const runs = [{ file }, { json: { data: 'not base64 é', mimeType: '', id: 'database:1' } }];
		await writer.save({ runs });
		runs.push({ file: { ...file } });
		await writer.save({ runs });
		expect(parts.join().length).toBeLessThan(5000);
		expect(await read()).toEqual({ runs });
	});

	const kept = { data: 'database', id: 'database:1', mimeType: 'video/mp4', fileName: 'clip.mp4' };

	it('R7: outlives a file that n8n kept', async () => {
		const files = new Map([[kept.id, Buffer.of(0, 255)]]);
		const { writer, read } = setUp(files);
		await writer.save({ runs: [kept] });
		files.clear();
		const [restored] = (await read()).runs;
		expect(files.get(restored.id)).toEqual(Buffer.of(0, 255));
	});

	it('R7: refers to a file that is too large to copy, and names it once it is gone', async () => {
		const files = new Map([[kept.id, Buffer.alloc(MAX_CHECKPOINT_BYTES)]]);
		const { writer, read } = setUp(files);
		expect(await writer.save({ runs: [kept] })).toBe('saved');
		const [restored] = (await read()).runs;
		expect(files.get(restored.id)).toHaveLength(MAX_CHECKPOINT_BYTES);
		files.clear();
		await expect(read()).rejects.toThrow('The file "clip.mp4" is not in the checkpoint');
	});

	it("is written although n8n's storage of files fails", async () => {
		const files = new Map<string, Buffer>();
		const { writer, read } = setUp(files);
		expect(await writer.save({ runs: [kept] })).toBe('saved');
		files.set(kept.id, Buffer.of(7));
		const [restored] = (await read()).runs;
		expect(files.get(restored.id)).toEqual(Buffer.of(7));
	});

	it('counts its limit over all parts, in bytes', async () => {
		const { writer, parts } = setUp();
		const runs = [{ text: 'x'.repeat(MAX_CHECKPOINT_BYTES / 2) }];
		expect(await writer.save({ runs })).toBe('saved');
		runs.push({ text: 'é'.repeat(MAX_CHECKPOINT_BYTES / 4) });
		expect(await writer.save({ runs })).toBe('too_large');
		expect(parts).toHaveLength(1);
	});
});
