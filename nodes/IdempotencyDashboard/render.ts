import { hash } from 'node:crypto';

import Mustache from 'mustache';

import { readSources } from '../../stores/sources';
import type { Page } from './pageRequest';

const views = Object.fromEntries(
	readSources(__dirname, 'views').map(({ name, text }) => [name, text]),
);

// n8n sandboxes only the responses that it writes itself. This policy is stricter: it has no scripts.
export const HEADERS = {
	'Content-Security-Policy': `sandbox allow-forms allow-popups allow-popups-to-escape-sandbox; default-src 'none'; style-src 'sha256-${hash('sha256', views.style, 'base64')}'; base-uri 'none'; frame-ancestors 'none'`,
	'Cache-Control': 'no-store',
	'Referrer-Policy': 'no-referrer',
	'X-Content-Type-Options': 'nosniff',
};

export function render({ view, title, data }: Page, common = {}): string {
	const page = { ...data, ...common, title, style: views.style };
	return Mustache.render(views.layout, page, { ...views, content: views[view] });
}
