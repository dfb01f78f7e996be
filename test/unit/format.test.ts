// What users have stored was made by these rules. A change here makes every known key New.

import { digestOf } from '../../core/ids';
import { keyFromFields, keyFromItem } from '../../core/keys/fields';
import { identifyingText, toKey } from '../../core/keys/key';
import { keyFromSender } from '../../core/senders/senderKey';
import { keyFromTimeSlot } from '../../core/keys/timeSlot';
import { providerKey, toScope } from '../../core/scope';
import { migrations, routines } from '../../stores/postgres/migrate';

describe('the stored format', () => {
	// A database gets new routines only with a new version. So if this fails, add a migration, if only
	// an empty one, and a line here; never change a line that has been released.
	it('has the SQL that its version was released with', () => {
		const released: Record<number, string> = {
			2: '21c585333573a3f3adef21d4af13b804',
			3: '9191c920530f1ed1a7441a18116495d1',
			4: '168e78ac7319dfea4c22112bcb46e070',
			5: 'eb45eb3964f0c0126ed5e3f3cfc5f8a3',
			6: '97130bbb979c0964382d061f37ea2096',
			7: '7d8f2c12291b36f2e9540df805357e0d',
			8: 'cc926e4b5791a2f0d1adfe968679e55c',
			9: '85064dcc2956cdcafb281be2cbddc68c',
			10: 'a238f0855a9170ccbb70e09436d9f4d4',
		};
		expect(digestOf(...migrations, ...routines)).toBe(released[migrations.length]);
	});

	it('addresses a key, a scope and a queue as it always has', () => {
		const [scope, { digest }] = [toScope('Orders', 'claims'), toKey('evt_é', false)];
		expect([
			digest,
			scope.id,
			toScope('Orders', 'locks').id,
			toScope('Orders', 'jobs').id,
			providerKey(scope, digest),
		]).toMatchInlineSnapshot(`
		[
		  "f28347c83a2b629fb1380c85fd80c2cf",
		  "7cd62a165111f8ef11126ce2be167163",
		  "3589a0508cb921a32c9bdfbe0ac05c20",
		  "65296bce51c816bf1feb07ee48d65cb9",
		  "6d38c7e4-fab9-4940-8a15-7f083df42444",
		]
	`);
	});

	it('gives each source of keys the text that it always has', () => {
		const json = { id: 7, lines: [{ sku: 'a' }], at: null };
		expect([
			identifyingText(json, ''),
			keyFromFields(json, ['lines[0].sku', 'ID']),
			keyFromItem({ json, fileDigests: { scan: 'ff' } }, ['at'], false),
			keyFromSender({ eventId: 1, objectId: 2, attemptNumber: 3 }, 'hubspot'),
			keyFromSender({ id: 'm1', status: 'read' }, 'whatsapp'),
			keyFromSender({ type: 'message', ts: '1.2' }, 'slack'),
			...(['minute', 'hour', 'day', 'week', 'month'] as const).map((length) =>
				keyFromTimeSlot('2030-01-31T06:07:08Z', length, 'Europe/Berlin'),
			),
		]).toMatchInlineSnapshot(`
		[
		  "{"at":null,"id":"7","lines":[{"sku":"a"}]}",
		  "[["id","7"],["lines[0].sku","a"]]",
		  "item:87c334a24d2d066086d105877f605f4c",
		  "85bd7fedc7c4d04ee0c1d16adf94b218",
		  "["m1","read"]",
		  "9dbe95f5b1fb806a9dc250e63c6e262b",
		  "2030-01-31T07:07+01:00",
		  "2030-01-31T07+01:00",
		  "2030-01-31",
		  "2030-W05",
		  "2030-01",
		]
	`);
	});
});
