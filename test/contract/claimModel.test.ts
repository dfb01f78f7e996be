import fc from 'fast-check';

import { REASONS, type ClaimRecord, type ClaimStore, type Reason } from '../../core/claims/store';
import { digestOf, randomToken } from '../../core/ids';
import { STORES } from '../support/servers';
import { sized } from '../support/sized';
import { claimOf, HOLDER, useServer } from '../support/stores';
import { until } from '../support/until';

interface Entry {
	state: ClaimRecord['state'];
	token: string;
	attempt: number;
	reason?: Reason;
	result?: string;
	/** Its lease has run out, but no claimant has been told yet. */
	lapsed?: boolean;
}

const keys = fc.uniqueArray(fc.constantFrom('a', 'b', 'c'), { minLength: 1 });
const common = { keys, twice: fc.boolean() };
const byCaller = { ...common, caller: fc.nat(2) };
const step = fc.oneof(
	{
		weight: 3,
		arbitrary: fc.record({
			...common,
			kind: fc.constant('claim' as const),
			takeOver: fc.constantFrom<readonly Reason[]>([], ['failed'], REASONS),
			markDone: fc.constantFrom(false, false, false, true),
		}),
	},
	{
		weight: 5,
		arbitrary: fc.record({
			...byCaller,
			kind: fc.constantFrom(
				...([
					'complete',
					'release',
					'forget',
					'withdraw',
					'confirm',
					'inherit',
					'die',
					'die',
					'failed',
					'stopped',
				] as const),
			),
		}),
	},
);
type Step = typeof step extends fc.Arbitrary<infer Value> ? Value : never;

/** The state machine, as plainly as it can be put. Returns whether the reply names the key. */
function apply(
	model: Map<string, Entry>,
	step: Step,
	key: string,
	token: string,
	fresh: string,
): boolean {
	const entry = model.get(key);
	const own = entry?.token === token ? entry : undefined;
	const running = own?.state === 'running' ? own : undefined;
	switch (step.kind) {
		case 'claim':
			if (!entry)
				model.set(key, { state: step.markDone ? 'done' : 'running', token: fresh, attempt: 1 });
			if (entry?.lapsed)
				Object.assign(entry, { state: 'interrupted', reason: 'crashed', lapsed: false });
			if (entry?.state === 'interrupted' && step.takeOver.includes(entry.reason!)) {
				Object.assign(entry, { state: 'running', token: fresh, attempt: entry.attempt + 1 });
			}
			return entry !== undefined;
		case 'complete':
			if (entry?.state === 'done') return !own;
			model.set(key, { state: 'done', token, attempt: entry?.attempt ?? 1, result: fresh });
			return false;
		case 'release':
		case 'forget':
			if (own && (own.state !== 'done' || step.kind === 'forget')) model.delete(key);
			return model.has(key);
		case 'withdraw':
			if (running && !running.reason) model.delete(key);
			else if (running) {
				Object.assign(running, {
					state: 'interrupted',
					lapsed: false,
					attempt: Math.max(running.attempt - 1, 1),
				});
			}
			return false;
		case 'confirm':
		case 'die':
			if (running) running.lapsed = step.kind === 'die';
			return step.kind === 'confirm' && !running;
		case 'inherit':
			if (!own || own.state === 'done') return true;
			Object.assign(own, { state: 'running', token: fresh, lapsed: false });
			return false;
		default:
			if (running) {
				const reason = step.kind === 'failed' ? (running.reason ?? 'failed') : step.kind;
				Object.assign(running, { state: 'interrupted', reason, lapsed: false });
			}
			return false;
	}
}

async function send(store: ClaimStore, scope: string, step: Step, token: string, fresh: string) {
	const tickets = step.keys.map((key) => ({ digest: digestOf(key), token }));
	const confirm = { tickets, lease: fresh, leaseMs: 600_000, suspended: false };
	switch (step.kind) {
		case 'claim': {
			const request = claimOf(step.keys, {
				token: fresh,
				takeOver: step.takeOver,
				markDone: step.markDone,
			});
			return (await store.claim(scope, request)).records.keys();
		}
		case 'complete':
			return await store.complete(scope, {
				tickets: tickets.map((each) => ({ ...each, result: fresh })),
				holder: HOLDER,
			});
		case 'release':
		case 'forget':
		case 'withdraw':
			return await store[step.kind](scope, tickets);
		case 'confirm':
			return await store.confirm(scope, confirm);
		case 'inherit':
			return await store.confirm(scope, {
				...confirm,
				transferTo: { token: fresh, holder: HOLDER },
			});
		case 'die': {
			await store.confirm(scope, { ...confirm, leaseMs: 1 });
			const { now } = await store.inspect(scope, []);
			return void (await until(
				'the lapse',
				async () => (await store.inspect(scope, [])).now > now + 1,
			));
		}
		default:
			return await store.interrupt(scope, tickets, step.kind);
	}
}

describe.each(STORES)('the state machine in %s', (name) => {
	const kit = useServer(name);

	it('follows a simple model, also when steps are sent twice', async () => {
		const store = kit.claims();
		const property = fc.asyncProperty(
			fc.array(step, { maxLength: 40, size: 'max' }),
			async (steps) => {
				const scope = randomToken();
				const model = new Map<string, Entry>();
				const recentTokens: string[] = [];
				for (const step of steps) {
					const fresh = randomToken();
					const token = ('caller' in step && recentTokens[step.caller]) || 'stranger';
					if (step.kind === 'claim' || step.kind === 'inherit') recentTokens.unshift(fresh);

					const named = step.keys.filter((key) => apply(model, step, key, token, fresh));
					for (let sent = 0; sent < (step.twice ? 2 : 1); sent++) {
						const reply = (await send(store, scope, step, token, fresh)) ?? [];
						expect([...reply].sort()).toEqual(named.map((key) => digestOf(key)).sort());
					}

					const { records } = await store.inspect(
						scope,
						['a', 'b', 'c'].map((key) => digestOf(key)),
					);
					expect(records.size).toBe(model.size);
					for (const [key, { lapsed, ...entry }] of model) {
						const { state, token, attempt, result, interruption } = records.get(digestOf(key))!;
						expect({ state, token, attempt, result, reason: interruption?.reason }).toEqual(
							lapsed ? { ...entry, state: 'interrupted', reason: 'crashed' } : entry,
						);
					}
				}
			},
		);
		await fc.assert(property, { seed: 20_261_225, numRuns: sized(40, 150) });
	});
});
