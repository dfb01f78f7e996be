import { DateTime } from 'luxon';

import { decodePayload, encodePayload } from '../../core/jobs/jobPayload';

const typed = () => ({
	at: new Date('2030-01-02T03:04:05.006Z'),
	bytes: Buffer.from([0, 255]),
	large: 2n ** 70n,
	list: [-Infinity, '2030-01-02T03:04:05.006Z'],
	local: DateTime.fromISO('2030-06-01T09:00', { zone: 'Europe/Berlin' }),
});

const open = (payload: string, withSecrets = true) =>
	decodePayload({ payloads: [payload], collects: false }, { withSecrets });

function expectTyped({ local, ...others }: any) {
	const { local: expected, ...expectedOthers } = typed();
	expect(others).toEqual(expectedOthers);
	expect(local.equals(expected)).toBe(true);
}

describe("the payload of Durable Run's job", () => {
	it('keeps the types in its item and in what came before', () => {
		const { payload } = encodePayload({ json: typed(), before: [typed()], files: new Map() });
		const { json, before } = open(payload);
		expectTyped(json);
		expectTyped((before as object[])[0]);
	});

	it('keeps an invalid date invalid', () => {
		const json = { at: new Date(NaN) };
		const { payload } = encodePayload({ json, before: {}, files: new Map() });
		expect((open(payload).json.at as Date).getTime()).toBeNaN();
	});

	it('is plain JSON for lists and the dashboard', () => {
		const { payload } = encodePayload({ json: typed(), before: {}, files: new Map() });
		const { json } = open(payload, false);
		expect(JSON.parse(JSON.stringify(json))).toEqual(json);
	});

	it('opens as it has been stored', () => {
		const item =
			'{"at":"2030-01-02T03:04:05.006Z","bytes":{"type":"Buffer","data":[0,255]},"large":1180591620717411303424,"list":[null,"2030-01-02T03:04:05.006Z"],"local":"2030-06-01T09:00:00.000+02:00"}';
		const types =
			'[[["json","at"],"date"],[["json","bytes"],"buffer"],[["json","large"],"bigint","1180591620717411303424"],[["json","list","0"],"number","-Infinity"],[["json","local"],"luxon","Europe/Berlin"]]';
		const stored = `{"json":{"json":${item}\t,"before":{}}\t,"hasBefore":true,"types":${types}}`;
		expectTyped(open(stored).json);
		expect(encodePayload({ json: typed(), before: {}, files: new Map() }).payload).toBe(stored);
	});
});
