import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { unescape } from 'node:querystring';
import { setTimeout as sleep } from 'node:timers/promises';

import { paced } from '../core/poll';
import { asProblem, Problem, StoreFault } from '../core/problem';
import { UNAVAILABLE, type Answer } from '../core/senders/request';
import { createStore } from '../stores';
import type { Config } from './config';
import { log, logSparingly } from './log';
import { droppedConnections, registry, requests, storeUp } from './metrics';
import { REFRESH_EVERY_MS, RouteTable } from './routeTable';

const MOST_CONNECTIONS = 4096;
const TIME_LIMITS = {
	headersTimeout: 10_000,
	requestTimeout: 30_000,
	connectionsCheckingInterval: 1000,
	// Longer than proxies keep an idle connection, or a request could be sent on one that is being closed.
	keepAliveTimeout: 130_000,
};
/** Less than the ten seconds after which Docker kills a process. */
const STOP_WITHIN_MS = 8000;

const NO_ROUTE = {
	status: 404,
	body: { message: 'No workflow is published at this address for this method.' },
};

/** Listens, and gives a function that answers the requests under way and then stops. */
export async function startServer(config: Config): Promise<() => Promise<void>> {
	const store = createStore(config.store);
	const routes = new RouteTable(store, config);
	const stopping = new AbortController();
	const { signal } = stopping;
	const logFault = (error: unknown): void =>
		logSparingly('store', () => asProblem(error).withRemedy);
	try {
		for (const { message } of await store.connection.ready()) log(message);
		await routes.refresh();
	} catch (error) {
		// A store that is still starting is waited for, and a wrong password is not.
		if (!(error instanceof StoreFault && error.transient)) throw error;
		logFault(error);
	}

	const route = routerOf(routes, config);
	const server = createServer(TIME_LIMITS, (incoming, response) => {
		route(incoming)
			.then((answer) => send(response, answer, signal.aborted))
			.catch((error: unknown) => {
				logSparingly(
					'answer',
					() => `A request could not be answered. ${asProblem(error).message}`,
				);
				response.destroy();
			});
	});
	await listen(server, config);
	const refresh = async (): Promise<void> => await routes.refresh().catch(logFault);
	void (async () => {
		while (!signal.aborted) await paced(refresh, REFRESH_EVERY_MS, signal);
	})();

	return async () => {
		log('Stopping.');
		stopping.abort();
		const finish = async (): Promise<void> => {
			await new Promise((closed) => server.close(closed));
			await Promise.all(routes.endpoints.map(async ({ counter }) => await counter.flush()));
			await store.close();
		};
		await Promise.race([finish(), sleep(STOP_WITHIN_MS)]);
	};
}

async function listen(server: Server, { host, port }: Config): Promise<void> {
	server.maxConnections = MOST_CONNECTIONS;
	server.on('drop', () => droppedConnections.inc());
	// With the default of 511, the rest of a burst would connect a second later.
	await once(server.listen({ host, port, backlog: MOST_CONNECTIONS }), 'listening').catch(
		({ code }: NodeJS.ErrnoException) => {
			throw new Problem(
				'cannot_listen',
				`Cannot listen on ${host}:${port} (${code})`,
				'Check IDEMPOTENCY_INTAKE_HOST, or choose another IDEMPOTENCY_INTAKE_PORT.',
			);
		},
	);
	// Such as having no file descriptors left, which would otherwise end the process.
	server.on('error', ({ message }) => logSparingly('socket', () => message));
	log(`Listening on ${host}:${(server.address() as AddressInfo).port}.`);
}

function routerOf(
	routes: RouteTable,
	{ url }: Config,
): (incoming: IncomingMessage) => Promise<Answer> {
	const prefix = url?.slice(new URL(url).origin.length) ?? '';
	const endpointAt = (method: string, target: string): ReturnType<RouteTable['find']> =>
		routes.find(method, unescape(target.split('?', 1)[0]).replace(/\/$/, ''));
	return async (incoming) => {
		const { method = '', url: called = '' } = incoming;
		// A proxy may or may not have taken the public address's own path off.
		for (const target of prefix && called.startsWith(prefix)
			? [called, called.slice(prefix.length)]
			: [called]) {
			const endpoint = endpointAt(method, target);
			if (endpoint) return await endpoint.answer(incoming, target);
		}
		if (called === '/healthz')
			return routes.isFresh
				? { status: 200, body: 'ok' }
				: { status: 503, body: 'The store does not answer' };
		if (called === '/metrics') {
			storeUp.set(Number(routes.isFresh));
			return {
				status: 200,
				headers: { 'Content-Type': registry.contentType },
				body: await registry.metrics(),
			};
		}
		// It may be a route that has not been read yet, and some senders give up after a 404.
		requests.inc({ queue: '', outcome: routes.isFresh ? 'no_route' : 'unavailable' });
		return routes.isFresh ? NO_ROUTE : UNAVAILABLE;
	};
}

function send(
	response: ServerResponse,
	{ status, headers = {}, body }: Answer,
	isLast: boolean,
): void {
	const isJson = typeof body === 'object';
	response.statusCode = status;
	if (body !== undefined)
		response.setHeader(
			'Content-Type',
			`${isJson ? 'application/json' : 'text/plain'}; charset=utf-8`,
		);
	// A handshake echoes text from its request, which a browser must not take for a page.
	response.setHeader('X-Content-Type-Options', 'nosniff');
	for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
	if (isLast) response.setHeader('Connection', 'close');
	response.end(isJson ? JSON.stringify(body) : body);
}
