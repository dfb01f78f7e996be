// A button for the selected interrupted claims of a scope, or for all of them.

import { unfinishedPages, type Listed } from '../../../core/claims/unfinished';
import { countOf } from '../../../core/countOf';
import { groupBy } from '../../../core/groupBy';
import { quote } from '../../../core/problem';
import { entryOf, linkTo, notFound, numberIn, picked, type PageRequest } from '../pageRequest';
import { TIME_LIMITS_MS, type Question, type Result } from './action';
import type { ClaimButton } from './claimButtons';

type Claim = Pick<Listed, 'digest' | 'record'>;

const keysCounted = (count: number): string => `${countOf(count)} ${count === 1 ? 'key' : 'keys'}`;

function digestsIn({ fields }: PageRequest): string[] {
	const digests = fields('pick').flatMap((each) => each.split(','));
	if (!digests.every((digest) => /^[\da-f]{32}$/.test(digest))) throw notFound('key');
	return digests;
}

async function* chosenPages(request: PageRequest, scope: string): AsyncGenerator<Claim[], void> {
	const { claims } = request.store;
	if (request.field('which') === 'all') {
		yield* unfinishedPages(claims, scope, { list: 'turns' });
		return;
	}
	const { records } = await claims.inspect(scope, digestsIn(request));
	yield [...records].map(([digest, record]) => ({ digest, record }));
}

/** Counts the chosen claims that were interrupted by `asOf`, or acts on them. Nobody has checked a later one. */
async function goThrough(
	request: PageRequest,
	scope: string,
	asOf: number,
	button?: ClaimButton,
): Promise<{ count: number; isPartial: boolean }> {
	const stopAt = performance.now() + TIME_LIMITS_MS[button ? 'act' : 'count'];
	let count = 0;
	for await (const page of chosenPages(request, scope)) {
		const claims = page.filter(
			({ record }) => record.state === 'interrupted' && record.interruption!.at <= asOf,
		);
		if (claims.length > 0 && performance.now() > stopAt) return { count, isPartial: true };
		count += claims.length;
		if (!button) continue;
		for (const group of groupBy(claims, ({ record }) => JSON.stringify(record.holder)).values()) {
			const tickets = group.map(({ digest, record }) => ({ digest, token: record.token }));
			count -= (
				await button.actionFor(group[0].record.holder)(request.store.claims, scope, tickets)
			).size;
		}
	}
	return { count, isPartial: false };
}

export async function askAboutManyClaims(
	request: PageRequest,
	button: ClaimButton,
): Promise<Question> {
	const { field, store } = request;
	const scope = await entryOf(request, 'scope');
	// A lapse gets its time when it is noticed.
	await store.claims.noticeLapses(scope.id);
	const asOf = field('asOf') ? numberIn(request, 'asOf') : await store.claims.now();
	const { count, isPartial } = await goThrough(request, scope.id, asOf);
	const keys = `${isPartial ? 'at least ' : ''}${keysCounted(count)} in ${quote(scope.label)}`;
	return {
		title: count > 0 ? button.titleFor(keys) : `"${button.label}" applies to none of these keys`,
		lines: [
			field('which') === 'all'
				? 'This is for all keys that are interrupted.'
				: `You selected ${keysCounted(digestsIn(request).length)}.`,
			button.meaning,
		],
		button: count > 0 ? button.label : undefined,
		posts: { ...picked(request, ['scope', 'which']), pick: digestsIn(request).join(), asOf },
		back: { scope: scope.id },
	};
}

export async function actOnManyClaims(request: PageRequest, button: ClaimButton): Promise<Result> {
	const [scope, asOf] = [await entryOf(request, 'scope'), numberIn(request, 'asOf')];
	const { count, isPartial } = await goThrough(request, scope.id, asOf, button);
	const again = { ...picked(request, ['scope', 'which', 'asOf']), ask: request.field('action') };
	return {
		notice: {
			text: `${keysCounted(count)} in ${quote(scope.label)} ${count === 1 ? 'was' : 'were'} ${button.done}.`,
			...(isPartial && { href: linkTo(again), linkText: 'More are left: go on' }),
		},
		next: { scope: scope.id },
		subject: { scope: scope.name, count },
	};
}
