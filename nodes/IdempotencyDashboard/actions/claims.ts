import { findClaim } from '../../../admin/findClaims';
import type { ClaimRecord } from '../../../core/claims/store';
import { mapValues } from '../../../core/mapValues';
import { quote } from '../../../core/problem';
import type { CatalogEntry } from '../../../stores/catalog';
import { digestIn, entryOf, linkTo, picked, type PageRequest } from '../pageRequest';
import { Changed, type Action, type Question, type Result } from './action';
import { CLAIM_BUTTONS, type ClaimButton } from './claimButtons';
import { actOnManyClaims, askAboutManyClaims } from './manyClaims';

interface Shown {
	scope: CatalogEntry;
	digest: string;
	record: ClaimRecord;
	/** A done record no longer has its text, so the page passes it on. */
	key: string;
}

/** The claim, if it is still the attempt that the page showed. */
async function shownClaim(request: PageRequest): Promise<Shown> {
	const [scope, digest] = [await entryOf(request, 'scope'), digestIn(request, 'digest')];
	const record = await findClaim(request.store.claims, scope.id, digest);
	if (record?.token !== request.field('token') || record.state !== request.field('state'))
		throw new Changed(linkTo({ scope: scope.id, digest }));
	return { scope, digest, record, key: record.key ?? request.field('key') };
}

const nameOf = ({ key, scope }: Shown): string =>
	`${key ? `key ${quote(key)}` : 'key'} in ${quote(scope.label)}`;

async function askAboutOne(request: PageRequest, button: ClaimButton): Promise<Question> {
	return {
		title: button.titleFor(`the ${nameOf(await shownClaim(request))}`),
		lines: [button.meaning],
		button: button.label,
		posts: picked(request, ['scope', 'digest', 'key', 'token', 'state']),
		back: picked(request, ['scope', 'digest', 'key']),
	};
}

async function actOnOne(request: PageRequest, button: ClaimButton): Promise<Result> {
	const shown = await shownClaim(request);
	const { scope, digest, record, key } = shown;
	const tickets = [{ digest, token: record.token }];
	const leftAlone = await button.actionFor(record.holder)(request.store.claims, scope.id, tickets);
	if (leftAlone.size > 0) throw new Changed(linkTo({ scope: scope.id, digest }));
	const href = linkTo(button.keepsKey ? { scope: scope.id, digest, key } : { find: key });
	return {
		notice: { text: `The ${nameOf(shown)} was ${button.done}.`, href, linkText: 'See the key' },
		next: { scope: scope.id },
		subject: { scope: scope.name, executionId: record.holder.executionId },
	};
}

export const claimActions = mapValues(CLAIM_BUTTONS, (button): Action => ({
	ask: async (request) =>
		await (request.field('which') ? askAboutManyClaims : askAboutOne)(request, button),
	act: async (request) =>
		await (request.field('which') ? actOnManyClaims : actOnOne)(request, button),
}));
