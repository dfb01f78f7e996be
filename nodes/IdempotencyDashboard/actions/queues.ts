import { sharedByTenants, whoseEvent } from '../../../admin/findJobs';
import { doubtTenants } from '../../../admin/knownTenants';
import { toKey } from '../../../core/keys/key';
import { Problem, quote } from '../../../core/problem';
import { LIST_FIELDS } from '../jobQuery';
import { entryOf, linkTo, picked, type PageRequest } from '../pageRequest';
import { Changed, type Action } from './action';

function tenantIn({ field }: PageRequest): string {
	if (field('name').trim() !== '') return toKey(field('name'), false).text;
	throw new Problem('invalid_setting', 'No tenant was named', 'Go back and type its name.');
}

// No notice, because the page shows the queue's state, and a notice could outlast that.
const setPaused = (paused: boolean, isForTenant = false): Action => ({
	async act(request) {
		const queue = await entryOf(request, 'queue');
		await request.store.jobs.setPaused(
			queue.id,
			paused,
			isForTenant ? tenantIn(request) : undefined,
		);
		return {
			next: request.field('stay') ? picked(request, LIST_FIELDS) : {},
			subject: { queue: queue.name },
		};
	},
});

async function doubtIn(request: PageRequest): Promise<string | undefined> {
	const [queue, tenant] = [await entryOf(request, 'queue'), tenantIn(request)];
	return (await doubtTenants(request.store.history, queue.id, [tenant])).get(tenant);
}

/** Asks first if the name may be mistyped, since the tenant that was meant would run on. */
const pauseTenant: Action = {
	ask: async (request) => ({
		title: `Pause the tenant ${quote(tenantIn(request))} all the same?`,
		lines: [
			(await doubtIn(request)) ?? 'It has jobs by now.',
			'Nothing is paused yet. A pause holds back only jobs with this very name, in any letter case, also those that come later.',
		],
		button: 'Pause tenant',
		posts: { ...picked(request, [...LIST_FIELDS, 'name', 'stay']), isSure: 'yes' },
		back: picked(request, LIST_FIELDS),
	}),
	async act(request) {
		if (request.field('isSure') || !(await doubtIn(request)))
			return await setPaused(true, true).act(request);
		return { next: { ...picked(request, [...LIST_FIELDS, 'name', 'stay']), ask: 'pauseTenant' } };
	},
};

/** For an event whose job is no longer kept. */
const forgetEventId: Action = {
	ask: async (request) => ({
		title: `Forget the event ID ${quote(request.field('event'))} in ${quote((await entryOf(request, 'queue')).label)}?`,
		lines: ['The event runs again if its sender sends it again.'],
		button: 'Forget event ID',
		posts: picked(request, ['queue', 'event']),
		back: { find: request.field('event') },
	}),
	async act(request) {
		const [queue, { text, digest }] = [
			await entryOf(request, 'queue'),
			toKey(request.field('event'), false),
		];
		if ((await sharedByTenants({ store: request.store, queue: queue.id }, [digest])).size > 0)
			throw whoseEvent(text);
		if ((await request.store.jobs.forgetEvents(queue.id, [digest])).size === 0)
			throw new Changed(linkTo({ find: text }));
		return {
			notice: { text: `The event ID ${quote(text)} in ${quote(queue.label)} was forgotten.` },
			next: { find: text },
			subject: { queue: queue.name },
		};
	},
};

export const queueActions = {
	pause: setPaused(true),
	resume: setPaused(false),
	pauseTenant,
	resumeTenant: setPaused(false, true),
	forgetEventId,
};
