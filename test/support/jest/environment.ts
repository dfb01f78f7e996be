import { createRequire } from 'node:module';

import { TestEnvironment } from 'jest-environment-node';

/** Hands each test file the cluster that the global set-up started. */
export default class WithCluster extends TestEnvironment {
	override async setup(): Promise<void> {
		await super.setup();
		this.global.cluster = (globalThis as any).cluster;
		// For packages that are ES modules, which Jest's own `require` cannot load.
		this.global.nativeRequire = createRequire(__filename);
	}
}
