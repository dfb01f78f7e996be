import { executionUrl } from '../../../admin/claimDetails';
import { findClaim } from '../../../admin/findClaims';
import { claimProviderKey, decodeRevision } from '../../../core/claims/revision';
import { firstUnfinished } from '../../../core/claims/unfinished';
import { toKey } from '../../../core/keys/key';
import { decode } from '../../../core/payloads';
import { CLAIM_BUTTONS } from '../actions/claimButtons';
import { BY_HAND, claimRow, contentOf, factsOf, momentOf, REASONS, shorten } from '../display';
import {
	digestIn,
	entryOf,
	linkTo,
	notFound,
	numberIn,
	PAGE_SIZE,
	tabsOf,
	hiddenFields,
	type Page,
	type PageRequest,
} from '../pageRequest';

/** A scope's interrupted or running claims, oldest first. */
export async function scopePage(request: PageRequest): Promise<Page> {
	const { store, field } = request;
	const scope = await entryOf(request, 'scope');
	const list = field('list') === 'running' ? 'running' : 'interrupted';
	const after = field('at')
		? { at: numberIn(request, 'at'), digest: digestIn(request, 'after') }
		: undefined;
	const limit = PAGE_SIZE + 1;
	const found = await firstUnfinished(store.claims, scope.id, { list, after, limit });
	const last = found.length > PAGE_SIZE && found[PAGE_SIZE - 1];
	return {
		view: 'scope',
		title: scope.label,
		data: {
			list,
			tabs: tabsOf({ scope: scope.id }, 'list', list, {
				interrupted: 'interrupted',
				running: 'running',
			}),
			rows: found.slice(0, PAGE_SIZE).map(({ key, digest, record }) => ({
				...claimRow(request, scope, key, record, { digest }),
				pick: list === 'interrupted' ? digest : '',
			})),
			hidden: hiddenFields({ scope: scope.id }),
			buttons: (list === 'interrupted' ? ['markDone', 'release'] : []).map((name) => ({
				name,
				label: CLAIM_BUTTONS[name].label,
			})),
			records: 'keys',
			next: last && linkTo({ scope: scope.id, list, at: last.at, after: last.digest }),
		},
	};
}

export async function claimPage(request: PageRequest): Promise<Page> {
	const scope = await entryOf(request, 'scope');
	const typed = request.field('key') ? toKey(request.field('key'), false) : undefined;
	const digest = typed?.digest ?? digestIn(request, 'digest');
	const record = await findClaim(request.store.claims, scope.id, digest);
	if (!record) throw notFound('key');
	const { state, token, holder, interruption } = record;
	const key = record.key ?? typed?.text;
	const { version, number } = decodeRevision(record.fingerprint);
	return {
		view: 'claim',
		title: shorten(key ?? 'A finished key'),
		data: {
			...{ state, [state]: true },
			parent: { label: scope.label, href: linkTo({ scope: scope.id }) },
			hidden: hiddenFields({
				scope: scope.id,
				digest,
				token,
				state,
				key: record.key ? undefined : key,
			}),
			facts: factsOf({
				Key: key,
				Version: version?.text,
				'Changes done before this': number && number - 1,
				Why: interruption && REASONS[interruption.reason],
				Attempts: record.attempt,
				'Duplicates seen': record.duplicates,
				'Key for the provider': claimProviderKey(scope, digest, record.fingerprint),
				'First seen': momentOf(request, record.claimedAt),
				Interrupted: momentOf(request, interruption?.at),
				[token.startsWith(BY_HAND) ? 'Marked done by hand' : 'Finished']: momentOf(
					request,
					record.finishedAt,
				),
				Expires: momentOf(request, record.expiresAt),
			}),
			executions: [{ id: holder.executionId, href: executionUrl(request.linker, holder) }],
			contentName: state === 'done' ? 'Result' : 'Input',
			content: contentOf(decode(record.result ?? record.input) ?? undefined),
		},
	};
}
