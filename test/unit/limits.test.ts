import { join } from 'node:path';

import execa from 'execa';

import { encodePayload } from '../../core/jobs/jobPayload';
import { fingerprintOf } from '../../core/keys/key';
import { encodeInput, encodeResult } from '../../core/payloads';

describe('limits', () => {
	it('S10: see through toJSON', () => {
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

	it('S10: refuse a 120 MiB item before it can exhaust a heap of 256 MB', async () => {
		const script = `
			const json = { text: Buffer.alloc(120 * 2 ** 20, 'x').toString() };
			const [{ encodePayload }, { identifyingText, fingerprintOf }, { keyFromItem }, { encodeInput, encodeResult }] =
				['jobs/jobPayload', 'keys/key', 'keys/fields', 'payloads'].map((file) => require('./core/' + file));
			const uses = [
				() => encodePayload({ json, files: new Map() }),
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
