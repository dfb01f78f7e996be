import { digestOf } from '../core/ids';
import type { Transport } from './operations';
import { listOf } from './wire';

const CATALOG = digestOf('catalog', 'dashboard');

/** Where this store's dashboard was last published or opened, so that alerts can link to it. */
export class DashboardAddress {
	constructor(private readonly transport: Transport) {}

	async write(url: string): Promise<void> {
		await this.transport.run('add_name', CATALOG, { id: CATALOG, entry: url });
	}

	async read(): Promise<string | undefined> {
		return listOf(await this.transport.run('list_names', CATALOG, {})).at(0);
	}
}
