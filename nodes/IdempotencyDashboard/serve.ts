import type { ICredentialDataDecryptedObject, IWebhookFunctions } from 'n8n-workflow';

import { digestOf, randomToken } from '../../core/ids';
import { Problem, StoreFault } from '../../core/problem';
import { refuseCopy } from '../../runtime/node/copies';
import type { StoreName } from '../../stores/credentials';
import { storeOf } from '../../runtime/node/openStore';
import { SavedExecutions } from '../../runtime/session/savedExecutions';
import { act, confirmPage } from './actions';
import { Changed } from './actions/action';
import { announceAddress } from './address';
import { Login, LOGIN } from './login';
import { metricsOf } from './metrics';
import { linkTo, type Page, type PageRequest } from './pageRequest';
import { claimPage, scopePage } from './pages/claims';
import { jobPage } from './pages/job';
import { overviewPage } from './pages/overview';
import { queuePage } from './pages/queue';
import { searchPage } from './pages/search';
import { HEADERS, render } from './render';
import { Throttle } from './throttle';

/** The name of the node's webhook for Prometheus. */
export const METRICS: string = 'metrics';

const FORM_LIFE_MS = 12 * 3_600_000;
const NOTICE_LIFE_MS = 60_000;
/** Begins what each form carries. A browser sends the login with another site's requests too, but that site cannot read this. */
const FORM = 'form ';

const STATUSES: Partial<Record<string, number>> = {
	invalid_credential: 503,
	not_found: 404,
	changed: 409,
	form_expired: 403,
	no_login: 401,
	too_many_logins: 429,
};

const throttle = new Throttle();

/** Answers one request. Nothing is read from the store until the login has been checked. */
export async function serve(context: IWebhookFunctions): Promise<void> {
	const response = context.getResponseObject().set(HEADERS);
	let isLoggedIn = false;
	try {
		const isMetrics = context.getWebhookName() === METRICS;
		const login = new Login(await context.getCredentials<ICredentialDataDecryptedObject>(LOGIN));
		await checkLogin(context, (given) =>
			isMetrics ? login.admitsToMetrics(given) : login.admits(given),
		);
		isLoggedIn = !isMetrics;
		if (isMetrics) {
			const { contentType, text } = await metricsOf(await storeIn(context));
			response.type(contentType).send(text);
		} else if (context.getRequestObject().method === 'POST')
			response.redirect(303, await post(context, login));
		else response.type('html').send(await get(context, login));
	} catch (error) {
		if (!(error instanceof Problem)) throw error;
		const data = { remedy: error.remedy, href: error instanceof Changed && error.href };
		response.status(error instanceof StoreFault ? 503 : (STATUSES[error.code] ?? 400));
		response
			.type('html')
			.send(render({ view: 'problem', title: error.message, data }, { isLoggedIn }));
	}
}

async function checkLogin(
	context: IWebhookFunctions,
	admits: (authorization: string) => boolean,
): Promise<void> {
	const { headers, ip = '' } = context.getRequestObject();
	const { authorization } = headers;
	const logWrong = (count: number): void =>
		context.logger.warn(`Idempotency Dashboard: wrong login number ${count} from ${ip}`);
	// A browser always asks without a login first.
	if (
		authorization &&
		(await throttle.check(
			`${context.getWorkflow().id} ${ip}`,
			() => admits(authorization),
			logWrong,
		))
	)
		return;
	context
		.getResponseObject()
		.set('WWW-Authenticate', 'Basic realm="Idempotency Dashboard", charset="UTF-8"');
	throw new Problem(
		'no_login',
		'You are not logged in',
		"Reload the page, and give the user and password from the node's Login credential.",
	);
}

async function storeIn(context: IWebhookFunctions): Promise<PageRequest['store']> {
	const store = await storeOf(context, context.getNodeParameter('store') as StoreName);
	await refuseCopy(context, store);
	return store;
}

async function requestOf(context: IWebhookFunctions, given: object = {}): Promise<PageRequest> {
	const fields = (name: string): string[] => {
		const value = (given as Record<string, unknown>)[name];
		// A query's parser makes an object of a long list.
		const values = typeof value === 'object' && value !== null ? Object.values(value) : [value];
		return values.filter((each) => typeof each === 'string');
	};
	const store = await storeIn(context);
	return {
		...{ store, fields, field: (name) => fields(name)[0] ?? '' },
		linker: context,
		executions: new SavedExecutions(context),
		now: await store.claims.now(),
	};
}

/** Returns where the browser goes, so that a reload repeats nothing. */
async function post(context: IWebhookFunctions, login: Login): Promise<string> {
	const request = await requestOf(context, context.getBodyData());
	if (!login.textIn(request.field('formToken'))?.startsWith(FORM)) {
		throw new Problem(
			'form_expired',
			'That button was not on a current page of this dashboard, so nothing was changed',
			'Go back to the overview and try again.',
		);
	}
	const { next, notice } = await act(
		request,
		digestOf(JSON.stringify(context.getBodyData())),
		({ subject }) =>
			context.logger.info(`Idempotency Dashboard: ${request.field('action')}`, subject),
	);
	return linkTo({ ...next, notice: notice && login.sign(JSON.stringify(notice), NOTICE_LIFE_MS) });
}

async function get(context: IWebhookFunctions, login: Login): Promise<string> {
	const request = await requestOf(context, context.getQueryData());
	const page = pageFor(request);
	if (page === overviewPage) await announceAddress(context);
	const notice = login.textIn(request.field('notice'));
	return render(await page(request), {
		formToken: login.sign(FORM + randomToken(), FORM_LIFE_MS),
		notice: notice?.startsWith('{') && { href: '', ...(JSON.parse(notice) as object) },
		find: request.field('find'),
		isLoggedIn: true,
	});
}

function pageFor({ field }: PageRequest): (request: PageRequest) => Promise<Page> {
	if (field('ask')) return confirmPage;
	if (field('scope')) return field('digest') || field('key') ? claimPage : scopePage;
	if (field('find').trim()) return searchPage;
	if (field('queue')) return field('job') ? jobPage : queuePage;
	return overviewPage;
}
