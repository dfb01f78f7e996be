// The previous release's own store code, beside this one's on one store.

import { symlinkSync } from 'node:fs';
import { join } from 'node:path';

import execa from 'execa';

import { ticketsOf } from '../../core/claims/admit';
import { digestOf, randomToken } from '../../core/ids';
import { toStoreSettings } from '../../nodes/shared/credentials';
import type { Store } from '../../stores';
import { ROOT } from '../support/n8n/install';
import { scratchFolder } from '../support/process';
import { LONG_MS, queueIn } from '../support/queues';
import { STORES } from '../support/servers';
import { claimOf, HOLDER, useServer } from '../support/stores';

describe.each(STORES)('the previous release on %s', (name) => {
	const kit = useServer(name);

	async function openPrevious(): Promise<Store> {
		const folder = scratchFolder('previous');
		await execa('tar', ['-xzf', join(__dirname, 'previousRelease.tar.gz'), '-C', folder]);
		symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
		const { createStore } = jest.requireActual(join(folder, 'stores'));
		return createStore(toStoreSettings(name, kit.server.credential));
	}

	it('S5: renews and settles what it holds after this release has migrated, and shares a queue with it', async () => {
		const previous = await openPrevious();
		const [old, scope, claim] = [queueIn(previous), randomToken(), claimOf(['a'])];
		await old.enqueue(['held', 'next'].map((payload) => ({ payload, event: payload, lane: 'a' })));
		const run = await old.take();
		await previous.claims.claim(scope, claim);

		const current = kit.open();
		const queue = queueIn(current, old.id);
		expect(await queue.enqueue([{ payload: 'x', event: 'held' }, 'new'])).toMatchObject([
			{ outcome: 'seen' },
			{ outcome: 'added' },
		]);
		// As after a restart, when it looks at the format again.
		await previous.connection.close();

		await old.store.renew(old.id, run.ticket, LONG_MS);
		await previous.claims.renew(scope, claim);
		expect(await run.done()).toEqual(new Set());
		expect(
			await previous.claims.complete(scope, { tickets: ticketsOf(claim), holder: HOLDER }),
		).toEqual(new Set());
		expect(
			(await current.claims.inspect(scope, [digestOf('a')])).records.get(digestOf('a'))?.state,
		).toBe('done');
		expect([(await queue.take()).payloads, (await old.take()).payloads]).toEqual([
			['next'],
			['new'],
		]);
		await previous.connection.close();
	});
});
