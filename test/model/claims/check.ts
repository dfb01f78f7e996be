import assert from 'node:assert/strict';

import fc from 'fast-check';

import { REASONS, type Reason } from '../../../core/claims/store';
import { cursorAt } from '../../../core/claims/unfinished';
import { digestOf, randomToken } from '../../../core/ids';
import { ClaimModel, ERASER, KEEP, LEASE } from './model';
import { agree } from '../agree';
import { TICK_MS, type Subject } from '../subjects';

const KEYS = ['a', 'b', 'c'].map((key) => digestOf(key));
const beside = (digest: string) => digestOf('beside', digest);
const holder = { executionId: '1', workflowId: 'w' };
const [leaseMs, keepMs] = [LEASE * TICK_MS, KEEP * TICK_MS];

const KINDS = [
	...[
		'claim',
		'claim',
		'claim',
		'claim',
		'complete',
		'complete',
		'release',
		'forget',
		'supersede',
		'revise',
		'withdraw',
	],
	...[
		'confirm',
		'inherit',
		'renew',
		'interrupt',
		'interrupt',
		'notice',
		'tick',
		'tick',
		'tick',
		'look',
		'look',
	],
	...['assign', 'assign', 'assign', 'erase'],
] as const;
/** A lapsed lock is gone, whether a store has deleted it yet or not. */
const NOT_FOR_LOCKS = ['renew', 'interrupt', 'inherit', 'assign'];

const step = fc.record({
	kind: fc.constantFrom(...KINDS),
	keys: fc.shuffledSubarray(KEYS, { minLength: 1 }),
	/** Counted back from the latest. */
	caller: fc.nat(2),
	takeOver: fc.constantFrom<readonly Reason[]>([], ['failed'], REASONS),
	tenant: fc.constantFrom(digestOf('a'), digestOf('b')),
	/** Complete only one's own, fail and not stop, or erase and forget. */
	variant: fc.boolean(),
	stutters: fc.constantFrom(false, false, false, true),
});

export const claimSequence = fc.record({
	ephemeral: fc.constantFrom(false, false, false, true),
	steps: fc.array(step, { maxLength: 80, size: 'max' }),
});

type Sequence = typeof claimSequence extends fc.Arbitrary<infer Value> ? Value : never;

export async function checkClaims(
	subjects: Subject[],
	{ ephemeral, steps }: Sequence,
): Promise<void> {
	const [scope, model, tokens] = [randomToken(), new ClaimModel(ephemeral), [] as string[]];
	const look = () => {
		const all = [...KEYS, ...KEYS.map(beside)];
		return agree(
			subjects,
			all.map((key) => model.look(key)),
			async ({ claims }) => {
				const { records } = await claims.inspect(scope, all);
				return all.map((key) => {
					const { state, token, attempt, interruption, result } = records.get(key) ?? {};
					const isKnown = [...tokens, 'stranger'].includes(token!);
					return (
						state && {
							state,
							token: isKnown ? token : ERASER,
							attempt,
							reason: interruption?.reason,
							result,
						}
					);
				});
			},
		);
	};

	for (const { kind, keys, caller, takeOver, tenant, variant, stutters } of steps) {
		for (const subject of subjects) subject.stutters = stutters;
		const [token, fresh] = [tokens[caller] ?? 'stranger', randomToken()];
		const tickets = keys.map((digest) => ({ digest, token }));
		const names = (
			inModel: (key: string) => boolean | void,
			send: (claims: Subject['claims']) => Promise<Iterable<string> | void>,
		) =>
			agree(subjects, keys.filter(inModel).sort(), async ({ claims }) =>
				[...((await send(claims)) ?? [])].sort(),
			);

		switch (ephemeral && NOT_FOR_LOCKS.includes(kind) ? 'look' : kind) {
			case 'claim': {
				tokens.unshift(fresh);
				const request = {
					...{
						keys: keys.map((digest) => ({ digest, text: 'key' })),
						token: fresh,
						lease: fresh,
						holder,
					},
					...{
						leaseMs,
						keepMs,
						takeOver,
						ephemeral,
						extendOnSight: true,
						countDuplicates: true,
					},
				};
				await names(
					(key) => model.claim(key, fresh, takeOver),
					async (claims) => (await claims.claim(scope, request)).records.keys(),
				);
				break;
			}
			case 'complete': {
				const result = stutters ? undefined : fresh;
				const request = {
					tickets: tickets.map((each) => ({ ...each, result })),
					holder,
					keepMs,
					onlyOwn: variant,
				};
				await names(
					(key) => model.complete(key, token, result, variant),
					(claims) => claims.complete(scope, request),
				);
				break;
			}
			case 'release':
			case 'forget':
				await names(
					(key) => model.remove(key, token, kind === 'forget'),
					(claims) => claims[kind as 'forget'](scope, tickets),
				);
				break;
			case 'supersede': {
				const moving = tickets.map((each) => ({ ...each, movesTo: beside(each.digest) }));
				await names(
					(key) => model.supersede(key, token, beside(key)),
					(claims) => claims.supersede(scope, moving, keepMs),
				);
				break;
			}
			case 'revise': {
				tokens.unshift(fresh);
				const revised = tickets.map((each) => ({ ...each, fingerprint: 'newer' }));
				await names(
					(key) => model.revise(key, token, fresh),
					(claims) => claims.revise(scope, revised, fresh),
				);
				break;
			}
			case 'withdraw':
				await names(
					(key) => model.withdraw(key, token),
					(claims) => claims.withdraw(scope, tickets),
				);
				break;
			case 'interrupt': {
				const reason = variant ? 'failed' : 'stopped';
				await names(
					(key) => model.interrupt(key, token, reason),
					(claims) => claims.interrupt(scope, tickets, reason),
				);
				break;
			}
			case 'confirm':
			case 'inherit': {
				const heir = kind === 'inherit' ? fresh : undefined;
				if (heir) tokens.unshift(heir);
				const request = {
					tickets,
					lease: heir ?? token,
					leaseMs,
					suspended: false,
					transferTo: heir ? { token: heir, holder } : undefined,
				};
				await names(
					(key) => model.confirm(key, token, heir),
					(claims) => claims.confirm(scope, request),
				);
				break;
			}
			case 'renew':
				await names(
					() => model.renew(token),
					(claims) => claims.renew(scope, { lease: token, leaseMs }),
				);
				break;
			case 'assign':
				await names(
					(key) => model.assign(key, token, tenant),
					(claims) => claims.assign(scope, tickets, tenant),
				);
				break;
			case 'erase':
				model.erase(tenant, variant);
				await Promise.all(subjects.map(({ claims }) => claims.erase(scope, tenant, variant)));
				await look();
				break;
			case 'notice': {
				for (const key of KEYS) model.notice(key);
				const interrupted = KEYS.filter((key) => model.look(key)?.state === 'interrupted').sort();
				await agree(subjects, interrupted, async ({ claims }) => {
					await claims.noticeLapses(scope);
					assert.equal((await claims.count(scope, 0)).interrupted.count, interrupted.length);
					const query = {
						list: 'interrupted',
						after: cursorAt(0),
						olderThanMs: 0,
						limit: 9,
						withInput: false,
					} as const;
					return (await claims.list(scope, query)).map(({ digest }) => digest).sort();
				});
				break;
			}
			case 'tick':
				model.tick();
				await Promise.all(subjects.map((subject) => subject.tick()));
				break;
			case 'look':
				await look();
		}
	}
	await look();
}
