import { chromium, type Browser } from 'playwright-core';

import { BROWSER, programPath } from './programs';

export async function launchBrowser(): Promise<Browser> {
	return await chromium.launch({
		executablePath: await programPath(BROWSER),
		args: ['--disable-quic'],
	});
}
