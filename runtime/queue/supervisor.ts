// Keeps a published trigger at work. n8n starts it once, and never again for a fault or a changed credential.

import { LRUCache } from 'lru-cache';
import type { ITriggerFunctions, ITriggerResponse } from 'n8n-workflow';

import { rest } from '../../core/poll';
import { unsupportedEngine2, usesEngine2 } from '../../n8n/host';
import { refuseUnsupportedN8n } from '../../n8n/selfCheck';
import { Settings } from '../../n8n/settings';
import type { Store } from '../../stores';
import { refuseCopy } from '../node/copies';
import type { StoreName } from '../../stores/credentials';
import { toActivationError } from '../node/nodeRun';
import { storeNameIn, storeOf } from '../node/openStore';
import { storeIdOf } from '../node/storeId';
import { Health, isRefusal, reportRefusedPublish } from './health';
import { QUEUE_TAKEN } from './ownership';
import { boundedPollMs, graceMsOf } from './pollTimes';
import { Tasks } from './tasks';

/** What a trigger does while it is published. */
export interface Duty {
	pollMs: number;
	/** Adds its tasks. It throws if it may not work on that store, and is asked again later. */
	start(tasks: Tasks): Promise<void>;
}

/** Together they follow a changed credential within a minute. */
const POLLS = { betweenChecks: 8, ofSharedRead: 3 };
const CHECK = 'check';

/** n8n builds a sandbox for each read of a credential, so the triggers that have one in common share a read. */
const reads = new LRUCache<string, { at: number; store: Promise<Store> }>({ max: 1000 });

/** Runs a trigger. `prepare` reads its settings, which n8n allows only now. */
export async function runTrigger(
	context: ITriggerFunctions,
	prepare: () => Duty | Promise<Duty>,
): Promise<ITriggerResponse> {
	try {
		if (usesEngine2(context)) throw unsupportedEngine2();
		const supervisor = new Supervisor(context, await prepare());
		await supervisor.begin();
		return { closeFunction: async () => await supervisor.stop() };
	} catch (error) {
		reportRefusedPublish(context, error);
		throw toActivationError(context, error);
	}
}

class Supervisor {
	private readonly pollMs: number;
	private readonly health: Health;
	private readonly storeName: StoreName;
	private store?: Store;
	private tasks?: Tasks;
	private loop?: Promise<void>;
	private rest = new AbortController();
	private isStopped = false;

	constructor(
		private readonly context: ITriggerFunctions,
		private readonly duty: Duty,
	) {
		this.pollMs = boundedPollMs(duty.pollMs);
		this.health = new Health(context, graceMsOf(duty.pollMs));
		this.storeName = storeNameIn(Settings.ofTrigger(context));
	}

	/** A trigger whose publish is refused cannot heal, so a fault refuses only the first, before anything has run. */
	async begin(): Promise<void> {
		try {
			await this.check();
			this.loop = this.run(true);
		} catch (error) {
			const mode = this.context.getActivationMode();
			const needsEdit = isRefusal(error) && error.code === QUEUE_TAKEN;
			if (mode === 'activate' || (mode === 'update' && needsEdit)) throw error;
			this.health.fail(CHECK, error);
			this.loop = this.run(false);
		}
	}

	async stop(): Promise<void> {
		this.isStopped = true;
		this.rest.abort();
		await this.loop;
		await this.halt();
	}

	private async run(isWell: boolean): Promise<void> {
		for (;;) {
			const restMs = this.pollMs * (isWell ? POLLS.betweenChecks : 1);
			await rest(restMs, this.rest.signal);
			if (this.isStopped) return;
			this.rest = new AbortController();
			isWell = await this.health.follow(CHECK, this.check()).then(
				() => true,
				() => false,
			);
		}
	}

	private async check(): Promise<void> {
		try {
			await refuseUnsupportedN8n();
			const store = await this.currentStore();
			if (store !== this.store || this.tasks?.needsRestart) await this.halt();
			this.store = store;
			await refuseCopy(this.context, store);
			await (this.tasks ? this.tasks.check() : this.start(store));
		} catch (error) {
			// Tasks outlast a fault by themselves, but must not go on against a refusal.
			if (isRefusal(error)) await this.halt();
			throw error;
		}
	}

	private async start(store: Store): Promise<void> {
		const tasks = new Tasks(this.context, store, this.health, () => this.rest.abort());
		try {
			await this.duty.start(tasks);
			this.tasks = tasks;
		} catch (error) {
			await tasks.stop();
			throw error;
		}
	}

	private async halt(): Promise<void> {
		await this.tasks?.stop();
		this.tasks = undefined;
	}

	/** The store that the credential names now. */
	private async currentStore(): Promise<Store> {
		const { context, store, storeName } = this;
		const id = storeIdOf(context.getNode());
		const shared = reads.get(id);
		const isRecent = shared && performance.now() - shared.at < POLLS.ofSharedRead * this.pollMs;
		// Only to learn that nothing has changed, since an expression in the credential can differ by project.
		if (store && isRecent && (await shared.store) === store) return store;
		const own = storeOf(context, storeName);
		reads.set(id, { at: performance.now(), store: own });
		return await own;
	}
}
