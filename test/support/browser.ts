import { chromium, type Browser } from 'playwright-core';

import { programPath } from './programs';

export async function launchBrowser(): Promise<Browser> {
	return await chromium.launch({
		executablePath: await programPath('chromium'),
		args: ['--disable-quic'],
	});
}
