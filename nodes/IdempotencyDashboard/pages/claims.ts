import { cursorAt } from '../../../core/claims/unfinished';
import { toKey } from '../../../core/keys/key';
import { decode } from '../../../core/payloads';
import { providerKey } from '../../../core/scope';
import { executionUrl } from '../../shared/claimItems';
import { claimRow, contentOf, factsOf, momentOf, REASONS, shorten } from '../display';
import {
	digestIn,
	entryOf,
	linkTo,
	notFound,
	numberIn,
	PAGE_SIZE,
	type Page,
	type Visit,
} from '../visit';

/** A scope's interrupted or running claims, oldest first. */
export async function scopePage(visit: Visit): Promise<Page> {
	const { store, field } = visit;
	const scope = await entryOf(visit, 'scope');
	const list = field('list') === 'running' ? 'running' : 'interrupted';
	const after = field('at')
		? { at: numberIn(visit, 'at'), digest: digestIn(visit, 'after') }
		: cursorAt(0);
	await store.claims.noticeLapses(scope.id);
	const found = await store.claims.list(scope.id, {
		list,
		after,
		olderThanMs: 0,
		limit: PAGE_SIZE + 1,
		withInput: false,
	});
	const last = found.length > PAGE_SIZE && found[PAGE_SIZE - 1];
	return {
		view: 'scope',
		title: scope.label,
		data: {
			list,
			tabs: ['interrupted', 'running'].map((name) => ({
				name,
				href: linkTo({ scope: scope.id, list: name }),
				isCurrent: name === list,
			})),
			rows: found
				.slice(0, PAGE_SIZE)
				.map(({ key, digest, record }) => claimRow(visit, scope, key, record, { digest })),
			next: last && linkTo({ scope: scope.id, list, at: last.at, after: last.digest }),
		},
	};
}

export async function claimPage(visit: Visit): Promise<Page> {
	const scope = await entryOf(visit, 'scope');
	const typed = visit.field('key') ? toKey(visit.field('key'), false) : undefined;
	const digest = typed?.digest ?? digestIn(visit, 'digest');
	const record = (await visit.store.claims.inspect(scope.id, [digest])).records.get(digest);
	if (!record) throw notFound('key');
	const { state, token, holder, interruption } = record;
	const key = record.key ?? typed?.text;
	return {
		view: 'claim',
		title: shorten(key ?? 'A finished key'),
		data: {
			...{ scope: scope.id, digest, token, state, [state]: true },
			facts: factsOf({
				Key: key,
				Scope: scope.label,
				Why: interruption && REASONS[interruption.reason],
				Attempts: record.attempt,
				'Duplicates seen': record.duplicates,
				'Key for the provider': providerKey(scope, digest),
				'First seen': momentOf(visit, record.claimedAt),
				Interrupted: momentOf(visit, interruption?.at),
				Finished: momentOf(visit, record.finishedAt),
				Expires: momentOf(visit, record.expiresAt),
			}),
			executions: [{ id: holder.executionId, href: executionUrl(visit.linker, holder) }],
			contentName: state === 'done' ? 'Result' : 'Input',
			content: contentOf(decode(record.result ?? record.input)),
		},
	};
}
