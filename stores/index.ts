import { Destinations } from '../core/destinations/destinations';
import { digestOf } from '../core/ids';
import type { Installation } from '../core/installations';
import type { IntakeServer } from '../core/intake/intakeServer';
import type { Route } from '../core/intake/routes';
import type { Owner, WebhookAddress } from '../core/jobs/owners';
import type { BacklogWatch, WebhookWatch } from '../core/watches';
import { BusyQueues } from './busyQueues';
import { Catalog } from './catalog';
import { RemoteClaimStore } from './claimStore';
import { Connection } from './connection';
import { Consumers } from './consumers';
import { DashboardAddress } from './dashboardAddress';
import { HistoryStore } from './historyStore';
import { Inbox } from './inbox';
import { RemoteJobStore } from './jobStore';
import { notificationsFrom } from './notifications';
import { Outbox } from './outbox';
import { openPostgres, type Purpose } from './postgres/driver';
import { listenToPostgres } from './postgres/notifications';
import type { PostgresSettings } from './postgres/settings';
import { listenToRedis, openRedis } from './redis/driver';
import type { RedisSettings } from './redis/settings';
import { Registry } from './registry';
import type { Subscriptions } from './subscriptions';
import { WebhookStore } from './webhookStore';

export type { Address, Topology } from './redis/settings';

export type StoreSettings = { installation?: string } & (
	({ store: 'postgres' } & PostgresSettings) | ({ store: 'redis' } & RedisSettings)
);

/** All that is kept behind one credential. Nothing connects until it is used. */
export interface Store {
	connection: Connection;
	claims: RemoteClaimStore;
	/** For many scopes at once: calls that are made together share a round trip. */
	claimsAcrossScopes: RemoteClaimStore;
	jobs: RemoteJobStore;
	history: HistoryStore;
	/** Only Postgres has one. */
	outbox?: Outbox;
	scopes: Catalog;
	queues: Catalog;
	consumers: Consumers;
	webhooks: WebhookStore;
	inbox: Inbox;
	routes: Registry<Route>;
	intakeServers: Registry<IntakeServer>;
	dashboardAddress: DashboardAddress;
	/** By the ID of an n8n instance. */
	installations: Registry<Installation>;
	/** The one that the credential lets take the store over, if any. */
	namedInstallation: string;
	/** By queue. */
	owners: Registry<Owner>;
	/** By queue: up to when its trigger has told of the jobs that died. */
	reportedDeaths: Registry<{ diedUntil: number }>;
	webhookAddresses: Registry<WebhookAddress>;
	/** By trigger. */
	backlogWatches: Registry<BacklogWatch>;
	webhookWatches: Registry<WebhookWatch>;
	/** By queue and node: the digest of the latest "Event Types" that has let an event through. */
	matchedFilters: Registry<{ filter: string }>;
	destinations: Destinations;
	notifications: Subscriptions;
	busyQueues: BusyQueues;
	close(): Promise<void>;
}

/** A store that the caller closes. */
export function createStore(settings: StoreSettings, idleMs?: number): Store {
	const isPostgres = settings.store === 'postgres';
	const connect = (purpose: Purpose): Connection =>
		new Connection(
			async () => await (isPostgres ? openPostgres(settings, purpose) : openRedis(settings)),
			idleMs,
		);
	const connection = connect('work');
	// A connection of their own, so that leases are renewed however much other work is held up.
	const forRenewals = connect('renewals');
	const renewals = forRenewals.batching();
	const claims = new RemoteClaimStore(connection, renewals);
	const outbox = isPostgres ? new Outbox(connection) : undefined;
	const busyQueues = new BusyQueues(
		connection,
		!isPostgres && settings.topology.kind === 'cluster',
	);
	return {
		connection,
		outbox,
		claims,
		claimsAcrossScopes: new RemoteClaimStore(connection.batching()),
		jobs: new RemoteJobStore(connection, renewals, outbox),
		history: new HistoryStore(connection),
		scopes: new Catalog(connection, 'claims'),
		queues: new Catalog(connection, 'jobs', outbox),
		consumers: new Consumers(connection, async () => await claims.now()),
		webhooks: new WebhookStore(connection),
		inbox: new Inbox(connection),
		routes: new Registry(connection, 'routes'),
		intakeServers: new Registry(connection, 'intake servers'),
		dashboardAddress: new DashboardAddress(connection),
		installations: new Registry(connection, 'installations'),
		namedInstallation: settings.installation ?? '',
		owners: new Registry(connection, 'owners'),
		reportedDeaths: new Registry(connection, 'reported deaths'),
		matchedFilters: new Registry(connection, 'matched filters'),
		webhookAddresses: new Registry(connection, 'webhook addresses'),
		backlogWatches: new Registry(connection, 'backlog watches'),
		webhookWatches: new Registry(connection, 'webhook watches'),
		destinations: new Destinations(
			{
				states: new Registry(connection, 'destinations'),
				counts: new Registry(connection, 'call counts'),
			},
			async () => await claims.now(),
		),
		busyQueues,
		close: async () => void (await Promise.all([connection.close(), forRenewals.close()])),
		notifications: notificationsFrom(
			async (listening) =>
				await (isPostgres
					? listenToPostgres(settings, listening)
					: listenToRedis(settings, listening)),
			busyQueues,
		),
	};
}

export const sharedStores = new Map<string, Store>();

/** This process's one store for these settings. Its connection closes itself when idle. */
export function sharedStore(settings: StoreSettings): Store {
	const name = digestOf(JSON.stringify(settings));
	const store = sharedStores.get(name) ?? createStore(settings);
	sharedStores.set(name, store);
	return store;
}
