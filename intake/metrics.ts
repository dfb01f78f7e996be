import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';

export const registry = new Registry();
collectDefaultMetrics({ register: registry });

const named = (
	name: string,
	help: string,
): { name: string; help: string; registers: Registry[] } => ({
	name: `idempotency_intake_${name}`,
	help,
	registers: [registry],
});

export type Outcome = 'stored' | 'handshake' | 'refused' | 'unavailable' | 'no_route';

// By queue and not by path, since a path that nobody can guess may be all that protects a webhook.
export const requests = new Counter({
	...named('requests_total', 'Requests, by queue and by what became of them.'),
	labelNames: ['queue', 'outcome'],
});

export const droppedConnections = new Counter(
	named('dropped_connections_total', 'Connections that were closed because too many were open.'),
);

export const writeSeconds = new Histogram({
	...named(
		'write_seconds',
		'Time that the store took for the requests that were written together.',
	),
	buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10],
});

export const routeAges = new Gauge({
	...named(
		'route_age_seconds',
		'How long ago a trigger renewed the route. It is served for a day.',
	),
	labelNames: ['queue'],
});

export const storeUp = new Gauge(named('store_up', 'Whether the store answers.'));
