import { join } from 'node:path';

import execa from 'execa';

import { encodePayload } from '../../core/jobs/jobPayload';
import { fingerprintOf } from '../../core/keys/key';
import { MAX_JOB_BYTES, refuseTooLargeToEnqueue } from '../../core/limits';
import { encodeInput, encodeResult } from '../../core/payloads';
import { eventsIn } from '../../core/senders/events';
import { SENDERS } from '../../core/senders/senders';
import { payloadOf } from '../../runtime/queue/jobItems';

describe('limits', () => {
	it('see through toJSON', () => {
		const nested = (depth: number): object => ({
			toJSON: () => ({ a: depth > 0 && nested(depth - 1) }),
		});
		const json = { value: nested(1000) };
		for (const use of [
			encodeResult,
			fingerprintOf,
			() => encodePayload({ json, files: new Map() }),
		])
			expect(() => use(json)).toThrow('more than 256 levels');
		expect(encodeInput(json)).toBeUndefined();
	});

	it('let the names, values and files of an item be 16 MiB, and no more', () => {
		const json = { név: ['"\n€', 12.5] };
		expect(() => refuseTooLargeToEnqueue(json, MAX_JOB_BYTES - 15)).not.toThrow();
		expect(() => refuseTooLargeToEnqueue(json, MAX_JOB_BYTES - 14)).toThrow('limit of 16 MiB');
	});

	it('let a request be 16 MiB, and no more', () => {
		const read = (size: number) =>
			eventsIn(
				{ headers: { 'content-type': 'image/png' }, query: {}, bytes: Buffer.alloc(size) },
				SENDERS.other,
			);
		expect(read(MAX_JOB_BYTES)).toHaveLength(1);
		expect(() => read(MAX_JOB_BYTES + 1)).toThrow('limit of 16 MiB');
	});

	it('refuse files that are too large together without reading one', async () => {
		const helpers = {
			getBinaryMetadata: () => ({ fileSize: 9 * 2 ** 20 }),
			getBinaryStream: jest.fn(),
		};
		const context = { helpers, workflow: { settings: { binaryMode: 'combined' } } };
		const file = (id: string) => ({ id: `s3:${id}`, data: 's3', mimeType: 'video/mp4' });
		const item = { json: { inner: file('a') }, binary: { outer: file('b') } };
		await expect(payloadOf({ context } as any, item)).rejects.toThrow('limit of 16 MiB');
		expect(helpers.getBinaryStream).not.toHaveBeenCalled();
	});

	it('refuse a 120 MiB item before it can exhaust a heap of 256 MB', async () => {
		const script = `
			const json = { text: Buffer.alloc(120 * 2 ** 20, 'x').toString() };
			const [{ refuseTooLargeToEnqueue }, { identifyingText, fingerprintOf }, { keyFromItem }, { encodeInput, encodeResult }] =
				['limits', 'keys/key', 'keys/fields', 'payloads'].map((file) => require('./core/' + file));
			const uses = [
				() => refuseTooLargeToEnqueue(json, 0),
				() => encodeResult(json),
				() => identifyingText(json.text, ''),
				() => fingerprintOf(json),
				() => keyFromItem({ json, fileDigests: {} }, [], false),
				() => encodeInput(json),
			];
			for (const use of uses) try { console.log(use()); } catch ({ code }) { console.log(code); }`;
		const options = ['--max-old-space-size=256', '--require', 'tsx/cjs', '--eval', script];
		const { stdout } = await execa(process.execPath, options, { cwd: join(__dirname, '../..') });
		expect(stdout.split('\n')).toEqual([
			'job_too_large',
			'result_too_large',
			...Array(3).fill('key_too_large'),
			'undefined',
		]);
	});
});
