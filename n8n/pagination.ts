// n8n's pagination fails at an error page only if it would fetch another. The last page is passed on as data.

import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';

import type { IExecuteFunctions } from 'n8n-workflow';

import { resultOfStatus } from '../core/calls/outcome';

type Paginate = OmitThisParameter<
	IExecuteFunctions['helpers']['requestWithAuthenticationPaginated']
>;

interface Page {
	statusCode: number;
	statusMessage?: string;
	headers: object;
	body: unknown;
}

/** HTTP Request's settings. */
interface Pagination {
	paginationCompleteWhen?: string;
	statusCodesWhenComplete?: string;
}

/** Whether the user has said that such a page ends the list, as a 404 does for some APIs. */
function endsList(context: IExecuteFunctions, { statusCode, body }: Page): boolean {
	const { paginationCompleteWhen: when, statusCodesWhenComplete: codes = '' } =
		context.getNodeParameter(
			'options.pagination.pagination',
			0,
			{},
			{ rawExpressions: true },
		) as Pagination;
	if (when === 'receiveSpecificStatusCodes')
		return codes.split(',').some((code) => parseInt(code, 10) === statusCode);
	const isEmpty = Array.isArray(body) ? body.length === 0 : !body;
	// An empty 429 or 503 says nothing of the list.
	return when !== 'other' && isEmpty && resultOfStatus(statusCode).outcome === 'refused';
}

/** Gives a helper that fails at a last error page as at any other, so that a job is not done with pages missing. */
export function paginationOf(context: IExecuteFunctions, real: Paginate, index?: number): Paginate {
	return async (options, item, ...rest) => {
		// Read first, since n8n then sets it for every request.
		const neverFails = options.simple === false;
		const pages = (await real(options, index ?? item, ...rest)) as Page[];
		const last = pages.at(-1)!;
		if (neverFails || last.statusCode < 400 || endsList(context, last)) return pages;
		const { statusCode: status, statusMessage: statusText, headers, body = '' } = last;
		const error =
			body instanceof Readable
				? await text(body)
				: typeof body === 'string'
					? body
					: JSON.stringify(body);
		// With the fields from which HTTP Request words its error.
		const response = { headers, status, statusText };
		throw Object.assign(new Error(`${status} - "${error}"`), {
			statusCode: status,
			error,
			isAxiosError: true,
			response,
		});
	};
}
