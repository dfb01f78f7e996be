import { hiddenFields, linkTo, notFound, type Page, type PageRequest } from '../pageRequest';
import type { Action, Result } from './action';
import { claimActions } from './claims';
import { destinationActions } from './destinations';
import { jobActions } from './jobs';
import { queueActions } from './queues';

const REMEMBER_PRESS_MS = 10_000;

const ACTIONS = new Map<string, Action>(
	Object.entries({ ...claimActions, ...jobActions, ...queueActions, ...destinationActions }),
);

export async function confirmPage(request: PageRequest): Promise<Page> {
	const name = request.field('ask');
	const question = await ACTIONS.get(name)?.ask?.(request);
	if (!question) throw notFound('action');
	const { title, posts, back, ...rest } = question;
	return {
		view: 'confirm',
		title,
		data: { ...rest, hidden: hiddenFields({ ...posts, action: name }), back: linkTo(back) },
	};
}

const presses = new Map<string, Promise<Result>>();

/**
 * Carries out the posted action. `press` is the same for both requests of a double click, and the browser
 * shows the answer to the second, so that gets the result of the first.
 */
export async function act(
	request: PageRequest,
	press: string,
	onDone: (result: Result) => void,
): Promise<Result> {
	const action = ACTIONS.get(request.field('action'));
	if (!action) throw notFound('action');
	const earlier = presses.get(press);
	if (earlier) return await earlier;
	const acting = action.act(request);
	presses.set(press, acting);
	try {
		const result = await acting;
		setTimeout(() => presses.delete(press), REMEMBER_PRESS_MS).unref();
		if (result.subject) onDone(result);
		return result;
	} catch (error) {
		presses.delete(press);
		throw error;
	}
}
