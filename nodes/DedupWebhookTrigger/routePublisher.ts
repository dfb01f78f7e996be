import { digestOf } from '../../core/ids';
import { KEY_VARIABLE, keyDigestOf, keyIn, seenLately } from '../../core/intake/intakeServer';
import {
	encryptVerification,
	isRenewed,
	isServed,
	ROUTE_RENEWED_EVERY_MS,
	shareAnAddress,
	withdrawn,
	type Route,
	type Verification,
} from '../../core/intake/routes';
import { Problem, quote } from '../../core/problem';
import { savedCredential } from '../../n8n/savedCredential';
import { isExpression, type Settings } from '../../n8n/settings';
import { lately } from '../../runtime/node/lately';
import { isRefusal, sayInExecution, warnerOf } from '../../runtime/queue/health';
import type { Tasks } from '../../runtime/queue/tasks';
import { SECRET } from './secrets';
import { readVerifier } from './verifier';

const REMIND_EVERY_MS = 3_600_000;

export type OwnRoute = Omit<Route, 'since' | 'seenAt' | 'encrypted'>;

interface Options {
	n8nUrl: string;
	/** Whether it takes the address from another n8n whose trigger has stopped. */
	takesOver: boolean;
	/** Has the requests in a route's inbox moved from now on. */
	follow: (route: OwnRoute) => void;
}

/** Keeps a trigger's route in one store, with its present secrets. */
export class RoutePublisher {
	/** The `encrypted` that it has last written. */
	private published?: string;
	private last?: { credential: string; verification: Verification; at: number };
	private reported?: { code: string; at: number };

	constructor(
		private readonly tasks: Tasks,
		private readonly settings: Settings,
		private readonly own: OwnRoute,
		private readonly options: Options,
	) {}

	/** Publishes the route if its credential has changed or it is due. Otherwise it asks the store nothing. */
	async keep(): Promise<void> {
		const saved = await savedCredential(this.tasks.context, SECRET);
		const [credential, { last }] = [digestOf(JSON.stringify(saved ?? null)), this];
		const isSame = credential === last?.credential;
		if (isSame && performance.now() - last.at < ROUTE_RENEWED_EVERY_MS) return;
		const verification =
			isSame && !Object.values(saved ?? {}).some(isExpression)
				? last.verification
				: await this.readVerification(saved === undefined);
		await this.publish(verification).then(
			() => (this.reported = undefined),
			(error: unknown) => this.report(error),
		);
		this.last = { credential, verification, at: performance.now() };
	}

	/** Leaves a route alone that has been published since, as it is if two credentials lead to one store. */
	async withdraw(): Promise<void> {
		await this.tasks.store.routes.change(this.own.id, (route) =>
			route && route.encrypted === this.published ? withdrawn(route) : route,
		);
	}

	private async readVerification(isDeleted: boolean): Promise<Verification> {
		try {
			const { settings, credential } = await readVerifier(this.tasks.context, this.settings);
			return { settings, secrets: credential, n8nUrl: this.options.n8nUrl };
		} catch (error) {
			if (error instanceof Problem) return { problem: error.withRemedy };
			if (isDeleted)
				return { problem: 'The node has no Secret. Pick one, and publish the workflow.' };
			// It may pass, so the route keeps the secrets that it has.
			throw error;
		}
	}

	private async publish(verification: Verification): Promise<void> {
		const [{ own, options }, { store }, key] = [this, this.tasks, keyIn(process.env)!];
		const [routes, now] = await Promise.all([store.routes.list(), store.claims.now()]);
		// An n8n that is down keeps its address, or one for testing could take it meanwhile.
		const rivals = routes.filter(
			(route) =>
				route.instance !== own.instance && shareAnAddress(route, own) && isServed(route, now),
		);
		const holder = rivals.find((route) => !options.takesOver || isRenewed(route, now));
		const earlier = routes.find(({ id, instance }) => id === own.id && instance === own.instance);
		const goesOn = earlier !== undefined && isServed(earlier, now);
		// Of two that have published at the same moment, the servers go by the first.
		if (holder && !(goesOn && earlier.since < holder.since)) throw takenBy(holder);

		const encrypted = encryptVerification(own.id, verification, key);
		await store.routes.write(own.id, {
			...own,
			since: goesOn ? earlier.since : now,
			seenAt: now,
			encrypted,
		});
		this.published = encrypted;
		options.follow(own);
		for (const { id } of rivals.filter((rival) => rival.id !== own.id))
			await store.routes.change(id, (route) => route && withdrawn(route));

		if ('problem' in verification)
			throw answers503('it cannot verify requests', verification.problem);
		const servers = await lately(store, 'intake servers', async () =>
			seenLately(await store.intakeServers.list(), now),
		);
		if (servers.length > 0 && servers.every(({ keyDigest }) => keyDigest !== keyDigestOf(key))) {
			throw answers503(
				`its ${KEY_VARIABLE} is not the one that n8n has`,
				'Give both the same key, and restart the one that you have changed.',
			);
		}
	}

	/** Not as a fault of the trigger, which goes on with all its other work. */
	private report(error: unknown): void {
		if (!isRefusal(error)) throw error;
		const {
			reported,
			tasks: { context },
		} = this;
		if (reported?.code === error.code && performance.now() - reported.at < REMIND_EVERY_MS) return;
		this.reported = { code: error.code, at: performance.now() };
		warnerOf(context)(error.withRemedy);
		sayInExecution(context, error);
	}
}

function answers503(cause: string, remedy: string): Problem {
	return new Problem(
		'route_unusable',
		`The intake server answers 503 for this webhook, because ${cause}`,
		remedy,
	);
}

function takenBy({ path, label }: Route): Problem {
	return new Problem(
		'route_taken',
		`At the intake server, the address ${quote(path)} belongs to ${quote(label)} of another n8n`,
		'Give this node another Path, or its credential another Schema or Key Prefix. If it replaces that workflow, unpublish that one and set the option "Sharing" to "Take Over", or wait 24 hours.',
	);
}
