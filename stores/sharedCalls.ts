// Most executions claim one key and complete it. When several do so at once, one request serves them all.

import DataLoader from 'dataloader';

import { groupBy } from '../core/groupBy';
import { StayedLocked } from './faults';
import type { KeyColumns, OperationName, Operations, Transport } from './operations';
import { listOf } from './wire';

const MOST_CALLERS = 100;

type Shareable = 'claim' | 'complete';
type Reply = Operations[Shareable]['reply'];

interface Call {
	name: Shareable;
	scope: string;
	request: Operations[Shareable]['request'] & { lease?: string };
}

/** Equal for calls that differ only in their keys and in who makes them. */
function kindOf({ name, scope, request }: Call): string {
	const own = {
		digests: 0,
		keys: 0,
		inputs: 0,
		fingerprints: 0,
		results: 0,
		token: 0,
		holder: 0,
		lease: 0,
	};
	return name + scope + JSON.stringify({ ...request, ...own });
}

function merge(calls: Call[]): Call['request'] {
	const column = (of: (request: Call['request']) => string | undefined): KeyColumns['keys'] =>
		calls.some(({ request }) => of(request) !== undefined)
			? calls.map(({ request }) => of(request))
			: undefined;
	return {
		...calls[0].request,
		digests: calls.map(({ request }) => request.digests[0]),
		keys: column(({ keys }) => keys?.[0]),
		inputs: column(({ inputs }) => inputs?.[0]),
		fingerprints: column(({ fingerprints }) => fingerprints?.[0]),
		tokens: column(({ token }) => token),
		holders: column(({ holder }) => holder),
		leases: column(({ lease }) => lease),
	};
}

function partOf(reply: Reply, { name, request }: Call): Reply {
	const [digest] = request.digests;
	if (name === 'complete')
		return listOf(reply as Operations['complete']['reply']).filter((each) => each === digest);
	const { now, records } = reply as Operations['claim']['reply'];
	return { now, records: digest in records ? { [digest]: records[digest] } : {} };
}

/** Sends a call at once if no other is under way, so a quiet process loses no time. */
export class SharedCalls implements Transport {
	private underWay = 0;
	private readonly waiting = new DataLoader<Call, { reply: Promise<Reply> }>(
		(calls) => Promise.resolve(this.sendAll(calls)),
		{
			cache: false,
			maxBatchSize: MOST_CALLERS,
			// After the event loop has served all its sockets, and so all the executions that they woke.
			batchScheduleFn: setImmediate,
		},
	);

	constructor(private readonly transport: Transport) {}

	async run<Name extends OperationName>(
		name: Name,
		scope: string,
		request: Operations[Name]['request'],
	): Promise<Operations[Name]['reply']> {
		const { digests, results } = request as Partial<KeyColumns>;
		// A result can be large, and a hundred of them would stall the store.
		if ((name !== 'claim' && name !== 'complete') || digests?.length !== 1 || results)
			return await this.transport.run(name, scope, request);
		try {
			if (this.underWay++ === 0) return await this.transport.run(name, scope, request);
			const { reply } = await this.waiting.load({ name, scope, request } as Call);
			return await reply;
		} finally {
			this.underWay--;
		}
	}

	/** The replies are promises, so that each caller goes on as soon as its own is there. */
	private sendAll(calls: readonly Call[]): Array<{ reply: Promise<Reply> }> {
		const replies = new Map<Call, Promise<Reply>>();
		for (const alike of groupBy([...calls], kindOf).values()) {
			// A request has each key once, so a second caller of a key goes alone.
			const digests = new Set<string>();
			const sharing = alike.filter(
				({ request }) => digests.size < digests.add(request.digests[0]).size,
			);
			if (sharing.length === 1) continue;
			const shared = this.send({ ...sharing[0], request: merge(sharing) });
			for (const call of sharing) replies.set(call, this.awaitPart(shared, call));
		}
		return calls.map((call) => ({ reply: replies.get(call) ?? this.send(call) }));
	}

	private async awaitPart(shared: Promise<Reply>, call: Call): Promise<Reply> {
		try {
			return partOf(await shared, call);
		} catch (error) {
			// One caller's locked key must not fail the others.
			if (error instanceof StayedLocked) return await this.send(call);
			throw error;
		}
	}

	private async send({ name, scope, request }: Call): Promise<Reply> {
		return await this.transport.run(name, scope, request);
	}
}
