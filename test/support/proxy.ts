import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

import { HOST } from './servers';

/** A loopback proxy in front of a store, which counts round trips and breaks connections. */
export class Proxy {
	roundTrips = 0;
	connectionsEver = 0;
	/** How many of the next replies are lost, with their connection, after the store has acted. */
	repliesToLose = 0;
	/** Once a request with this text has been answered, the store is out of reach until this is unset. */
	failsAfter?: string;
	/** While set, every request breaks its connection. */
	isDown = false;
	/** How long each reply is held back. */
	delayMs = 0;
	/** Changes each reply. */
	rewrite?: (reply: string) => string;
	private hasSeenText = false;
	private readonly clients = new Set<Socket>();
	private readonly listening = new WeakSet<Socket>();
	private readonly silenced = new WeakSet<Socket>();
	private readonly server = createServer((client) => this.relay(client));

	/** A change of `targetPort` applies to new connections, as a change in DNS would. */
	private constructor(public targetPort: number) {}

	static async start(targetPort: number): Promise<Proxy> {
		const proxy = new Proxy(targetPort);
		// Or a test that fails before it closes the proxy would keep Jest from ending.
		await once(proxy.server.listen(0, HOST).unref(), 'listening');
		return proxy;
	}

	get port(): number {
		return (this.server.address() as AddressInfo).port;
	}

	get connections(): number {
		return this.clients.size;
	}

	/** The connections that wait for notifications. */
	get listeners(): number {
		return [...this.clients].filter((client) => this.listening.has(client)).length;
	}

	/** Leaves the present connections open, but passes nothing more through them. */
	silence(): void {
		for (const client of this.clients) this.silenced.add(client);
	}

	close(): void {
		this.server.close();
		for (const client of this.clients) client.destroy();
	}

	private relay(client: Socket): void {
		const store = connect({ host: HOST, port: this.targetPort, noDelay: true });
		let awaitingReply = false;
		this.connectionsEver++;
		this.clients.add(client.setNoDelay());
		client.on('data', (data) => {
			if (this.silenced.has(client)) return;
			if (this.isDown) return void client.destroy();
			if (this.failsAfter !== undefined) {
				if (this.hasSeenText && !awaitingReply) return void client.destroy();
				this.hasSeenText ||= data.includes(this.failsAfter);
			}
			if (/LISTEN "|\nsubscribe\r/.test(data.toString('latin1', 0, 40))) this.listening.add(client);
			if (!awaitingReply) this.roundTrips++;
			awaitingReply = true;
			store.write(data);
		});
		store.on('data', (reply) => {
			if (this.silenced.has(client)) return;
			const data = this.rewrite?.(reply.toString()) ?? reply;
			awaitingReply = false;
			if (this.repliesToLose > 0) {
				this.repliesToLose--;
				client.destroy();
			} else if (this.delayMs === 0) client.write(data);
			else {
				// Paused, so that no later reply can pass this one.
				store.pause();
				setTimeout(() => (client.write(data), store.resume()), this.delayMs);
			}
		});
		client
			.on('error', () => undefined)
			.on('close', () => {
				this.clients.delete(client);
				store.destroy();
			});
		store.on('error', () => undefined).on('close', () => client.end());
	}
}
