import getPort from 'get-port';

import { IntakeServer } from '../support/intakeServer';
import type { Deployed, Site } from '../support/n8n/site';
import { HOST } from '../support/servers';

/** Two intake servers, each of which comes back on its port. */
export class IntakeServers {
	/** How many requests they have answered 200, and how many of those while n8n's main process was down. */
	readonly accepted = { all: 0, withoutN8n: 0 };
	isMainDown = false;
	private readonly servers: IntakeServer[] = [];
	private turn = 0;

	constructor(private readonly site: Site) {}

	async start(): Promise<void> {
		while (this.servers.length < 2)
			this.servers.push(await this.startOn(await getPort({ host: HOST })));
	}

	/** The servers take turns with n8n's own address, so the copies of an event come by different ways. */
	async send(flow: Deployed, events: object[]) {
		const server = this.servers.at(this.turn++ % 5 === 4 ? 2 : this.turn % 2);
		const answer = await flow.send(events, { url: server?.urlOf(flow) });
		if (server && answer.status === 200) {
			this.accepted.all++;
			if (this.isMainDown) this.accepted.withoutN8n++;
		}
		return answer;
	}

	async kill(which: number[]): Promise<void> {
		const restart = async (at: number) => {
			await this.servers[at].stop('SIGKILL');
			this.servers[at] = await this.startOn(Number(new URL(this.servers[at].url).port));
		};
		await Promise.all(which.filter((at) => this.servers[at]).map(restart));
	}

	async stop(): Promise<void> {
		await Promise.all(this.servers.map((server) => server.stop()));
	}

	private async startOn(port: number): Promise<IntakeServer> {
		return await IntakeServer.start(this.site, {
			IDEMPOTENCY_INTAKE_PORT: String(port),
			IDEMPOTENCY_INTAKE_URL: `http://${HOST}:${port}`,
		});
	}
}
