import { retrying } from '../core/retry';
import type { Driver, Warning } from './driver';

const IDLE_MS = 30_000;
const RETRY_FOR_MS = 3000;
const PAUSES = { startingDelay: 50, timeMultiple: 3 };

interface Session {
	driver: Promise<Driver>;
	users: number;
}

/** Shares one driver among callers: opened on demand, replaced after a fault, closed when idle. */
export class Connection {
	private session?: Session;
	private idleTimer?: NodeJS.Timeout;

	constructor(
		private readonly open: () => Promise<Driver>,
		private readonly idleMs = IDLE_MS,
	) {}

	/** Connects, unless connected, and returns the server's warnings. */
	async ready(): Promise<Warning[]> {
		return await this.withRetries((driver) => driver.warnings);
	}

	/** Sends a step again if the connection fails, which every step is written to bear. */
	async run(step: string, scope: string, request: object): Promise<unknown> {
		return await this.withRetries(async (driver) => await driver.run(step, scope, request));
	}

	/** Closes now, or as soon as the calls under way have returned. A later call opens it again. */
	async close(): Promise<void> {
		const { session } = this;
		this.session = undefined;
		clearTimeout(this.idleTimer);
		this.idleTimer = undefined;
		if (session?.users === 0) await dispose(session);
	}

	private async withRetries<T>(work: (driver: Driver) => T | Promise<T>): Promise<T> {
		const giveUpAt = performance.now() + RETRY_FOR_MS;
		let sent = 0;
		const send = async (driver: Driver): Promise<T> => {
			sent++;
			return await work(driver);
		};
		// A call that timed out on a dead connection still gets one try on a new one.
		const mayRetry = (failures: number): boolean =>
			failures < 5 && (performance.now() < giveUpAt || (failures === 1 && sent === 1));
		return await retrying(() => this.use(send), mayRetry, PAUSES);
	}

	private async use<T>(work: (driver: Driver) => Promise<T>): Promise<T> {
		const session = (this.session ??= { driver: this.open(), users: 0 });
		session.users++;
		try {
			return await work(await session.driver);
		} catch (error) {
			if (this.session === session) this.session = undefined;
			throw error;
		} finally {
			if (--session.users === 0) this.rest(session);
		}
	}

	private rest(session: Session): void {
		if (this.session !== session) void dispose(session);
		else
			this.idleTimer =
				this.idleTimer?.refresh() ?? setTimeout(() => this.closeIfIdle(), this.idleMs).unref();
	}

	private closeIfIdle(): void {
		if (this.session?.users === 0) void this.close();
	}
}

async function dispose(session: Session): Promise<void> {
	// One that failed to open has nothing to close, and its callers have had the error.
	await session.driver.then(async (driver) => await driver.close()).catch(() => undefined);
}
