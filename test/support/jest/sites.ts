import type { Cluster } from '../n8n/cluster';
import { Site } from '../n8n/site';
import type { StoreName } from '../servers';

export const cluster: Cluster = (globalThis as any).cluster;

/** Wraps a test so that it has a site of its own. */
export const onSite =
	(store: StoreName, test: (site: Site) => Promise<void>, credentialChanges = {}) =>
	async () => {
		const site = await Site.open(cluster, store, credentialChanges);
		try {
			await test(site);
		} finally {
			await site.close();
		}
	};
