import WithCluster from './environment';

/** The files run in any order, and each may leave any number of workers. A test that needs two starts them. */
export default class WithWorker extends WithCluster {
	override async setup(): Promise<void> {
		await super.setup();
		await (globalThis as any).cluster.ensureWorker();
	}
}
