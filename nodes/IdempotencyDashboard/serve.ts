import { hash } from 'node:crypto';

import Mustache from 'mustache';
import type { IWebhookFunctions } from 'n8n-workflow';

import { Problem, StoreFault } from '../../core/problem';
import { readSources } from '../../stores/sources';
import { SavedExecutions } from '../shared/execution/savedExecutions';
import type { StoreName } from '../shared/store/credentials';
import { storeOf } from '../shared/store/openStore';
import { act, noticeOf } from './actions';
import { Login, LOGIN } from './login';
import type { Page, PageRequest } from './pageRequest';
import { claimPage, scopePage } from './pages/claims';
import { jobPage, queuePage } from './pages/jobs';
import { overviewPage } from './pages/overview';
import { searchPage } from './pages/search';

const views = Object.fromEntries(
	readSources(__dirname, 'views').map(({ name, text }) => [name, text]),
);

// n8n sandboxes only the responses that it writes itself. This policy is stricter: it has no scripts.
const HEADERS = {
	'Content-Security-Policy': `sandbox allow-forms allow-popups allow-popups-to-escape-sandbox; default-src 'none'; style-src 'sha256-${hash('sha256', views.style, 'base64')}'; base-uri 'none'; frame-ancestors 'none'`,
	'Cache-Control': 'no-store',
	'Referrer-Policy': 'no-referrer',
	'X-Content-Type-Options': 'nosniff',
};

const STATUSES: Partial<Record<string, number>> = {
	invalid_credential: 503,
	not_found: 404,
	changed: 409,
	form_expired: 403,
	no_login: 401,
};

async function pageFor(request: PageRequest): Promise<Page> {
	const has = (name: string): boolean => request.field(name) !== '';
	if (has('scope')) return await (has('digest') || has('key') ? claimPage : scopePage)(request);
	if (has('queue')) return await (has('job') ? jobPage : queuePage)(request);
	return await (request.field('find').trim() ? searchPage : overviewPage)(request);
}

/** Answers one request. Nothing is read from the store until the login has been checked. */
export async function serve(context: IWebhookFunctions): Promise<void> {
	const httpRequest = context.getRequestObject();
	const response = context.getResponseObject().set(HEADERS);
	const isAction = httpRequest.method === 'POST';
	const fields = (isAction ? context.getBodyData() : context.getQueryData()) as
		Record<string, unknown> | undefined;
	const field = (name: string): string => (typeof fields?.[name] === 'string' ? fields[name] : '');
	const show = ({ view, title, data }: Page, common = {}): void => {
		const page = { ...data, ...common, title, style: views.style };
		response
			.type('html')
			.send(Mustache.render(views.layout, page, { ...views, content: views[view] }));
	};

	try {
		const login = new Login(await context.getCredentials(LOGIN));
		if (!login.admits(httpRequest.headers.authorization)) {
			response.set('WWW-Authenticate', 'Basic realm="Idempotency Dashboard", charset="UTF-8"');
			throw new Problem(
				'no_login',
				'You are not logged in',
				"Reload the page, and give the user and password from the node's Login credential.",
			);
		}
		if (isAction && !login.issued(field('formToken'))) {
			throw new Problem(
				'form_expired',
				'That button was not on a current page of this dashboard, so nothing was changed',
				'Go back to the overview and try again.',
			);
		}

		const store = await storeOf(context, context.getNodeParameter('store') as StoreName);
		const request = {
			store,
			linker: context,
			executions: new SavedExecutions(context),
			now: await store.claims.now(),
			field,
		};
		if (isAction) {
			const { next, subject } = await act(request);
			context.logger.info(`Idempotency Dashboard: ${field('action')}`, subject);
			return response.redirect(303, next);
		}
		show(await pageFor(request), {
			formToken: login.formToken(),
			notice: noticeOf(field('done')),
			find: field('find'),
			isLoggedIn: true,
		});
	} catch (error) {
		if (!(error instanceof Problem)) throw error;
		response.status(error instanceof StoreFault ? 503 : (STATUSES[error.code] ?? 400));
		show({ view: 'problem', title: error.message, data: { remedy: error.remedy } });
	}
}
