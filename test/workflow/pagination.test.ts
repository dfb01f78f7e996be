import { testOn } from '../support/jest/sites';
import { idsOf, QUEUE, resuming, rows } from '../support/n8n/pipeline';
import { call, withParameters } from '../support/n8n/workflow';

const MAX_PAGES = { limitPagesFetched: true, maxRequests: 2 };
const UNTIL_404 = {
	paginationCompleteWhen: 'receiveSpecificStatusCodes',
	statusCodesWhenComplete: '410, 404',
};
const NEVER_ERROR = { response: { response: { neverError: true } } };
const error = (status: number) => ({ status, body: { id: 'error' } });

describe('a job whose last page is an error the first time', () => {
	for (const [promise, page, settings, options, expected] of [
		['reads the pages again at Max Pages', error(500), MAX_PAGES, {}, [1, 2]],
		['reads them again after an empty 503', { status: 503, body: [] }, {}, {}, [1, 2]],
		['takes an empty 404 for the end', { status: 404, body: [] }, {}, {}, [1]],
		['takes a status for the end that the user has named', error(404), UNTIL_404, {}, [1, 'error']],
		['passes the page on with Never Error', error(500), MAX_PAGES, NEVER_ERROR, [1, 'error']],
	] as const)
		testOn('postgres')(promise, async (site) => {
			const pages = [{ body: rows(1) }, page, { body: rows(1) }, { body: rows(2) }, { body: [] }];
			site.provider.answer = ({ path }) => (path.startsWith('/Read') ? pages.shift() : {});
			const pagination = {
				paginationMode: 'updateAParameterInEachRequest',
				parameters: { parameters: [{ type: 'qs', name: 'page', value: '={{ $pageCount }}' }] },
				paginationCompleteWhen: 'responseIsEmpty',
				...settings,
			};
			const Read = withParameters(call('/Read', {}, { ...options, pagination: { pagination } }), {
				method: 'GET',
				sendBody: false,
			});
			await (await site.deploy(resuming(['Jobs > Read > Save'], { Read }))).send(rows('job'));
			expect(await site.drained(QUEUE)).toBe(0);
			expect(idsOf(site.provider.at('/Save')).sort()).toEqual(expected);
		});
});
