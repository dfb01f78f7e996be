import { digestOf } from '../core/ids';
import { KEY_VARIABLE, keyDigestOf, SERVER_REPORTS_EVERY_MS } from '../core/intake/intakeServer';
import { isRenewed, isServed, withdrawn, type Route } from '../core/intake/routes';
import { quote } from '../core/problem';
import type { Store } from '../stores';
import type { Config } from './config';
import { Endpoint } from './endpoint';
import { log, logSparingly } from './log';
import { routeAges } from './metrics';

export const REFRESH_EVERY_MS = 1000;

/** The routes as the store last gave them. */
export class RouteTable {
	private byId = new Map<string, { route: Route; endpoint: Endpoint }>();
	private byAddress = new Map<string, Endpoint>();
	private refreshedAt = -Infinity;
	private reportedAt = -Infinity;

	constructor(
		private readonly store: Store,
		private readonly config: Config,
	) {}

	/** Whether the store has answered lately. */
	get isFresh(): boolean {
		return performance.now() - this.refreshedAt < 5 * REFRESH_EVERY_MS;
	}

	get endpoints(): Endpoint[] {
		return [...this.byId.values()].map(({ endpoint }) => endpoint);
	}

	find(method: string, path: string): Endpoint | undefined {
		return this.byAddress.get(`${method} ${path}`);
	}

	async refresh(): Promise<void> {
		const { routes, claims } = this.store;
		const [all, now] = await Promise.all([routes.list(), claims.now()]);
		this.serve(
			all.filter((route) => isServed(route, now)),
			now,
		);
		this.refreshedAt = performance.now();
		// The secrets of a workflow that has been deleted would stay for ever.
		for (const { id } of all.filter((route) => route.encrypted && !isServed(route, now)))
			await routes.change(id, (route) =>
				route && !isServed(route, now) ? withdrawn(route) : route,
			);
		if (performance.now() - this.reportedAt > SERVER_REPORTS_EVERY_MS) await this.report(now);
	}

	private serve(routes: Route[], now: number): void {
		const before = this.byId;
		this.byId = new Map();
		this.byAddress = new Map();
		routeAges.reset();
		// The oldest last, so that it keeps an address which two have published at the same moment.
		for (const route of routes.sort((a, b) => b.since - a.since)) {
			if (!before.has(route.id)) log(`Serving ${quote(route.label)}.`);
			const endpoint =
				before.get(route.id)?.endpoint ?? new Endpoint(this.store, this.config, route);
			endpoint.renew(route);
			endpoint.hasTrigger = isRenewed(route, now);
			this.byId.set(route.id, { route, endpoint });
			for (const method of route.methods) this.byAddress.set(`${method} ${route.path}`, endpoint);
			routeAges.set({ queue: route.label }, (now - route.seenAt) / 1000);
		}
		for (const [id, { route }] of before)
			if (!this.byId.has(id)) log(`No longer serving a route of ${quote(route.label)}.`);
		if (routes.length > 0) return;
		logSparingly(
			'no routes',
			() =>
				`No trigger has published a route. Start n8n with ${KEY_VARIABLE}, and check that the trigger's credential names this store, with its schema or key prefix.`,
		);
	}

	/** Lets the editor show this server's address, and triggers compare their key. */
	private async report(seenAt: number): Promise<void> {
		const [{ url }, keyDigest] = [this.config, keyDigestOf(this.config.key)];
		await this.store.intakeServers.write(digestOf(url ?? '', keyDigest), {
			url,
			keyDigest,
			seenAt,
		});
		this.reportedAt = performance.now();
	}
}
