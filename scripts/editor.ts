// What the scripts that take pictures of n8n's editor have in common.

import { join } from 'node:path';

import type { Page } from 'playwright-core';

import { OWNER } from '../test/support/n8n/api';

export const imagePath = (name: string) => join(__dirname, '../docs/images', `${name}.png`);

/** Signs in as the owner, and keeps the page from calling any other host. */
export async function signIn(page: Page, editor: string): Promise<void> {
	await page.route(
		(url) => url.origin !== editor,
		(route) => route.abort(),
	);
	await page.goto(`${editor}/signin`);
	await page.fill('input[type=email]', OWNER.email);
	await page.fill('input[type=password]', OWNER.password);
	await Promise.all([page.waitForURL(/home/), page.keyboard.press('Enter')]);
}

export const nodeNamed = (page: Page, name: string) =>
	page.locator(`[data-node-name="${name}"]`).first();

/** Takes a picture of a row of nodes on the canvas. */
export async function shootRow(page: Page, image: string, from: string, to: string): Promise<void> {
	await nodeNamed(page, to).waitFor();
	// The canvas moves into place, and tells nobody when it has.
	await page.waitForTimeout(3000);
	const first = (await nodeNamed(page, from).boundingBox())!;
	const last = (await nodeNamed(page, to).boundingBox())!;
	const margin = first.width * 0.6;
	const clip = {
		x: first.x - margin,
		y: first.y - margin / 2,
		width: last.x + last.width - first.x + 2.5 * margin,
		height: first.height + 1.6 * margin,
	};
	await page.screenshot({ path: imagePath(image), clip });
}
