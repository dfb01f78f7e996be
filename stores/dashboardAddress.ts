import { digestOf } from '../core/ids';
import type { Transport } from './operations';
import { Registry } from './registry';
import { StoredText } from './storedText';

/** Without the host, which can differ between n8n's processes. */
const idOf = (url: string): string => digestOf(new URL(url).pathname);

/** Where alerts and errors link to: the published dashboard that was last published or opened. */
export class DashboardAddress {
	private readonly latest: StoredText;
	private readonly published: Registry<{ url: string }>;

	constructor(transport: Transport) {
		this.latest = new StoredText(transport, digestOf('catalog', 'dashboard'));
		this.published = new Registry(transport, 'dashboards');
	}

	async read(): Promise<string | undefined> {
		return (await this.latest.read()) || (await this.published.list()).at(0)?.url;
	}

	async write(url: string): Promise<void> {
		await this.published.write(idOf(url), { url });
		await this.latest.write(url);
	}

	/** For a dashboard that is no longer published. Links then lead to another, if there is one. */
	async remove(url: string): Promise<void> {
		await this.published.change(idOf(url), () => undefined);
		const latest = await this.latest.read();
		if (latest && idOf(latest) === idOf(url)) await this.latest.write('');
	}
}
