import { Agent, request } from 'node:http';

import { signed } from '../test/support/senders';
import { events, type Event } from './measure';

export interface Request {
	url: string;
	body: string;
	headers: Record<string, string>;
}

export interface Answer {
	/** Or why no answer came, such as "ECONNRESET". */
	status: number | string;
	ms: number;
}

const LIMIT_MS = 60_000;

export const unsignedTo = (url: string, events: Event[]): Request[] =>
	events.map((event) => ({
		url,
		body: JSON.stringify(event),
		headers: { 'content-type': 'application/json' },
	}));

export const signedTo = (url: string, events: Event[]): Request[] =>
	unsignedTo(url, events).map((each) => ({
		...each,
		headers: { ...each.headers, ...signed('stripe', each) },
	}));

/** Sends the requests over that many new connections. Lighter than `fetch`, since the sender shares its cores. */
export async function sendAll(requests: Request[], inFlight = requests.length): Promise<Answer[]> {
	const agent = new Agent({ keepAlive: true, timeout: LIMIT_MS });
	const [left, answers] = [requests.values(), [] as Answer[]];
	const send = async () => {
		for (const each of left) answers.push(await post(each, agent));
	};
	await Promise.all(Array.from({ length: inFlight }, send));
	agent.destroy();
	return answers;
}

/** After more than it can take, n8n answers 503 until it has found its database again. */
export async function isAccepting(url: string): Promise<boolean> {
	const [{ status }] = await sendAll(signedTo(url, events(1)));
	return status === 200;
}

function post({ url, body, headers }: Request, agent: Agent): Promise<Answer> {
	const startedAt = performance.now();
	return new Promise((resolve) => {
		const end = (status: Answer['status']) =>
			resolve({ status, ms: performance.now() - startedAt });
		const sent = request(url, { method: 'POST', agent, headers }, (response) =>
			response.resume().on('close', () => end(response.statusCode!)),
		);
		sent
			.on('timeout', () => sent.destroy(new Error('nothing in a minute')))
			.on('error', ({ code, message }: NodeJS.ErrnoException) => end(code ?? message))
			.end(body);
	});
}
