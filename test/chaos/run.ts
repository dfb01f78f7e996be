import { MersenneTwister19937, Random } from 'random-js';

import { unfinishedPages } from '../../core/claims/unfinished';
import { DEAD, jobPages } from '../../core/jobs/jobFilter';
import { decodePayload } from '../../core/jobs/jobPayload';
import { toScope } from '../../core/scope';
import type { Store } from '../../stores';
import type { Cluster } from '../support/n8n/cluster';
import { Site, type Deployed } from '../support/n8n/site';
import { Proxy } from '../support/proxy';
import { startServer, type StoreName } from '../support/servers';
import { until } from '../support/until';
import { Application } from './application';
import { faultsOn, Saboteur, type Fault, type Freeze } from './faults';
import { IntakeServers } from './intakeServers';
import {
	judgeGuarded,
	judgeGroups,
	judgeOutbox,
	judgeRecovered,
	judgeSteps,
	judgeTenants,
	type Effect,
	type Evidence,
	type Findings,
} from './judge';
import { plan } from './plan';
import { Provider } from './provider';
import { answerReviews, type Asked } from './reviewer';
import { Sender } from './sender';
import { hasQueue, LINES, needsNoReview, WORKFLOWS, type Strand } from './strands';
import { RELEASED, upgrade as upgradeRelease } from './upgrade';

export const WORKERS = 3;

export interface Chaos {
	store: StoreName;
	seed: number;
	events: number;
	faults: number;
	strands: Strand[];
	/** By default, all that can strike the store. */
	kinds?: Fault[];
	/** If the cluster runs the released build, a folder with this one. */
	upgradeTo?: string;
	onRound?: (done: number, all: number) => void;
}

export interface Verdict extends Findings {
	strand: Strand;
	accepted: number;
	calls: number;
	/** Calls that were refused, or whose worker died. */
	cutShort: number;
	listed: number;
	/** Why each dead job is dead. */
	causes: string[];
	/** Jobs that stopped for review, and were answered. */
	reviewed: number;
	/** What was seen of each call that they asked about. */
	doubts: string[];
	/** The reads, keyed writes and Waits among those. */
	needless: string[];
	/** Calls from a worker that thawed after its lease had lapsed. */
	late: number;
}

/** Sends the events through real n8n while faults strike, lets it come to rest, and judges each strand. */
export async function runChaos(
	cluster: Cluster,
	{ store, seed, events, faults, strands, kinds = faultsOn(store), upgradeTo, onRound }: Chaos,
) {
	// One for each use, so that the order in which calls arrive cannot change the plan.
	const [planner, striker, answerer, committer] = [1, 2, 3, 4].map(
		(use) => new Random(MersenneTwister19937.seedWithArray([seed, use])),
	);
	const server = await startServer(store, { durable: true });
	const proxy = await Proxy.start(server.port);
	const site = await Site.open(cluster, store, { port: proxy.port });
	const provider = new Provider(site.provider, answerer);
	const flows = new Map<Strand, Deployed>();
	const intake = new IntakeServers(site);
	const deployAllBut = async (left: Strand[]) => {
		for (const strand of strands.filter((each) => !flows.has(each) && !left.includes(each)))
			flows.set(strand, await site.deploy(WORKFLOWS[strand]()));
		if (flows.has('intake')) await intake.start();
	};
	const upgrade = upgradeTo ? { lacks: RELEASED.lacks } : undefined;
	await deployAllBut(upgrade?.lacks ?? []);

	const schema = site.credential.schema as string;
	const sender = new Sender(
		flows,
		new Application(server.credential, schema, committer),
		intake,
		strands,
	);
	const saboteur = new Saboteur(cluster, server, proxy, provider, striker, {
		schema,
		upgrade: () => upgradeRelease(site, [...flows.keys()].filter(hasQueue), upgradeTo!),
		intake,
	});
	const rounds = plan(planner, { strands, events, faults, kinds, upgrade });
	for (const [position, { deliveries, fault, strikeAt }] of rounds.entries()) {
		if (rounds[position - 1]?.fault === 'upgrade')
			await saboteur.allMended().then(() => deployAllBut([]));
		if (fault) await saboteur.roomFor(fault);
		for (const delivery of deliveries.slice(0, strikeAt)) await sender.start(delivery);
		if (fault) saboteur.strike(fault);
		for (const delivery of deliveries.slice(strikeAt)) await sender.start(delivery);
		onRound?.(position + 1, rounds.length);
	}
	await Promise.all([sender.finish(), saboteur.allMended()]);

	// Only now, since a frozen worker may still make a call that the ledger would not show.
	const asked = new Map(strands.map((strand): [Strand, Asked[]] => [strand, []]));
	const reviewAll = async (strand: Strand) => {
		for (;;) {
			await atRest(site.direct, strand, new Map());
			const queue = toScope(strand, 'jobs').id;
			const calls = await answerReviews(site.direct, queue, provider.effects(strand));
			if (calls.length === 0) return;
			asked.get(strand)!.push(...calls);
		}
	};
	await Promise.all(strands.filter((strand) => LINES[strand]).map(reviewAll));

	const verdicts: Verdict[] = [];
	for (const strand of strands) {
		const { accepted, listed, causes } = await atRest(
			site.direct,
			strand,
			sender.accepted.get(strand)!,
		);
		const evidence = { accepted, listed, effects: provider.effects(strand) };
		// A job that waits is taken long before its calls in any case.
		const freezes = strand === 'waits' ? [] : saboteur.freezes;
		const late = new Set(
			evidence.effects.filter((effect) => freezes.some((freeze) => sleptThrough(effect, freeze))),
		);
		const doubts = asked.get(strand)!;
		verdicts.push({
			strand,
			accepted: accepted.size,
			calls: evidence.effects.length,
			cutShort: evidence.effects.filter(({ answered }) => !answered).length,
			listed: listed.size,
			causes,
			reviewed: new Set(doubts.map(({ jobId }) => jobId)).size,
			doubts: doubts.map(({ seen }) => seen),
			needless: doubts
				.filter(({ node }) => needsNoReview(strand, node))
				.map(({ jobId, node, seen }) => `job ${jobId} asked about ${node}: ${seen}`),
			late: late.size,
			...judge(strand, evidence, provider, late),
		});
	}
	await intake.stop();
	await site.close();
	proxy.close();
	await server.crash();
	return {
		verdicts,
		struck: saboteur.struck,
		refused: provider.refused,
		byIntake: intake.accepted,
	};
}

function judge(
	strand: Strand,
	evidence: Evidence,
	{ charges }: Provider,
	late: Set<Effect>,
): Findings {
	if (strand === 'recovered') return judgeRecovered(evidence, charges);
	if (strand === 'outbox') return judgeOutbox(evidence, (effect) => late.has(effect));
	if (strand === 'tenants') return judgeTenants(evidence, (effect) => late.has(effect));
	if (LINES[strand]) return judgeSteps(evidence, LINES[strand]);
	if (!['groups', 'latest', 'debounce'].includes(strand)) return judgeGuarded(evidence);
	return judgeGroups(evidence, strand === 'latest', (effect) => late.has(effect));
}

/** Whether a job was taken before its worker froze, and its call came only after the thaw. */
function sleptThrough({ takenAt, from, execution }: Effect, freeze: Freeze): boolean {
	return (
		takenAt < freeze.to &&
		from >= freeze.to &&
		freeze.worker.log.includes(`started execution ${execution} `)
	);
}

/**
 * Waits until a strand has nothing left to do, and returns what operators are then shown, with what
 * had been accepted by then. If it never comes to rest, what is left counts as lost.
 */
async function atRest(store: Store, strand: Strand, everAccepted: Evidence['accepted']) {
	const [scope, queue] = [toScope(strand, 'claims').id, toScope(strand, 'jobs').id];
	const isQuiet = async () => {
		await store.claims.noticeLapses(scope);
		const [claims, { waiting, delayed, running, suspended }] = [
			await store.claims.count(scope, 0),
			await store.jobs.count(queue),
		];
		const toRecover = strand === 'recovered' ? claims.interrupted.count : 0;
		return claims.running.count + toRecover + waiting + delayed + running + suspended === 0;
	};
	const look = async () => {
		const [accepted, listed] = [new Map(everAccepted), new Set<string>()];
		const causes: string[] = [];
		const wasQuiet = await isQuiet();
		for await (const page of unfinishedPages(store.claims, scope, { list: 'interrupted' }))
			for (const { key } of page) listed.add(key);
		for await (const { jobs: page } of jobPages(store.history, queue, DEAD, {
			withPayloads: true,
		})) {
			causes.push(...page.map(({ reason, message }) => `${reason}: ${message}`));
			for (const { json } of page.map(decodePayload))
				for (const { body } of (json.payloads ?? [json]) as any[]) listed.add([body].flat()[0].id);
		}
		return { accepted, listed, causes, isQuiet: wasQuiet && (await isQuiet()) };
	};
	const quietLook = async () => {
		const seen = await look();
		return seen.isQuiet && seen;
	};
	return await until(`${strand} to come to rest`, quietLook, 600_000).catch(look);
}
