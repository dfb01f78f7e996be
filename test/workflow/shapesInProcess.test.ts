// Generated workflows run in plain n8n, and then as a job whose calls fail and whose worker is killed.
// The provider must have carried out the same calls, with the same items, once each.

import assert from 'node:assert/strict';

import { MersenneTwister19937, Random } from 'random-js';

import { deploySub, resolve } from '../support/callScenarios';
import { killAndLapse } from '../support/engine/kill';
import { onSite } from '../support/jest/sites';
import { durable } from '../support/n8n/durable';
import { deadJobs, resuming } from '../support/n8n/pipeline';
import type { Site } from '../support/n8n/site';
import * as n8n from '../support/n8n/workflow';
import type { Call } from '../support/receiver';
import { STORES } from '../support/servers';
import { sized } from '../support/sized';

/** Each item has a `trail` of all that has happened to it, so no two calls are alike by chance. */
class Shape {
	readonly nodes: Record<string, n8n.Node> = {};
	readonly chains: string[] = [];
	private count = 0;

	constructor(
		private readonly random: Random,
		private readonly subWorkflow: string,
	) {}

	/** Draws that many parts after an output, and returns the last one's. */
	draw(from: string, parts: number, depth = 0): string {
		const simple = [
			this.call,
			this.call,
			this.list,
			this.split,
			this.filter,
			this.aggregate,
			this.sub,
		];
		const choices =
			depth < 2 ? [...simple, this.branches, this.branches, this.loop, this.sideBranch] : simple;
		for (let part = 0; part < parts; part++) from = this.random.pick(choices)(from, depth + 1);
		return from;
	}

	private add(from: string, node: (name: string) => n8n.Node): string {
		const name = `N${++this.count}`;
		this.nodes[name] = { ...node(name), position: [0, this.count * 100] };
		this.chains.push(`${from} > ${name}`);
		return name;
	}

	private call = (from: string) => this.add(from, tracedCall);
	private list = (from: string) => this.add(from, (name) => tracedCall(`${name}/list`));
	private filter = (from: string) =>
		this.add(from, () => ({
			...n8n.branch('$itemIndex % 3 !== 2'),
			type: 'n8n-nodes-base.filter',
		}));
	private split = (from: string) => {
		const rows = this.add(from, () =>
			n8n.set('{ body: [{ trail: $json.trail + "a" }, { trail: $json.trail + "b" }] }'),
		);
		return this.add(rows, () => n8n.splitOut());
	};
	private aggregate = (from: string) =>
		this.add(
			this.add(from, () => n8n.aggregate()),
			() => n8n.set('{ trail: $json.data.map(({ trail }) => trail).join("+") }'),
		);
	private sub = (from: string) => {
		const mode = this.random.pick(['once', 'each']);
		return this.add(from, () => n8n.withParameters(n8n.callWorkflow(this.subWorkflow), { mode }));
	};
	private sideBranch = (from: string, depth: number) => (
		this.call(this.draw(from, 1, depth)),
		from
	);
	private branches = (from: string, depth: number) => {
		const choice = this.add(from, () => n8n.branch('($itemIndex + $runIndex) % 2 === 0'));
		const [one, other] = [this.call(this.draw(choice, 1, depth)), this.call(`${choice}:1`)];
		const merges = this.random.bool();
		const end = this.add(one, () => (merges ? n8n.merge() : n8n.noOp()));
		this.chains.push(`${other} > ${merges ? '1:' : ''}${end}`);
		return end;
	};
	private loop = (from: string) => {
		const loop = this.add(this.split(from), () =>
			n8n.loop({ batchSize: this.random.integer(1, 2) }),
		);
		this.chains.push(`${this.call(this.call(`${loop}:1`))} > ${loop}`);
		return loop;
	};
}

const tracedCall = (name: string) =>
	n8n.withHeader(n8n.call(`/${name}`), 'place', '={{ $runIndex }} {{ $itemIndex + 1 }}');

function answerTo({ path, body }: Call) {
	const trail = `${body.trail}${path}`;
	return path.endsWith('/list') ? [{ trail: `${trail}1` }, { trail: `${trail}2` }] : { trail };
}

const effectsOf = (calls: Call[]) => calls.map(({ path, body }) => `${path} ${body.trail}`).sort();

/** Says for each call in doubt whether the provider carried it out, as an operator would after looking there. */
async function answerReviews(site: Site, carriedOut: Call[], lost: () => Call): Promise<void> {
	for (let dead; ([dead] = await deadJobs(site)), dead;) {
		assert(dead.callsInDoubt && lost(), `Dead before the kill, or not in review: ${dead.message}`);
		const { path, headers } = lost();
		const sameRun = carriedOut.filter(
			(each) =>
				each.path === path &&
				each.headers.execution === headers.execution &&
				placeOf(each)[0] === placeOf(lost())[0],
		);
		const isAlone = dead.callsInDoubt.length === 1;
		for (const { callId, item = 1 } of dead.callsInDoubt) {
			const made = isAlone
				? sameRun.find((each) => each === lost())
				: sameRun.find((each) => placeOf(each)[1] === item);
			await resolve(site, made ? 'happened' : 'notHappened', {
				call: callId,
				...(made && { result: JSON.stringify(answerTo(made)) }),
			});
		}
	}
}

const placeOf = ({ headers }: Call) => String(headers.place).split(' ').map(Number);

/** Each starts the shape as a job, and returns once that is stored. */
const STARTERS = {
	async 'Dedup Queue Trigger'(site: Site, chains: string[], nodes: Record<string, n8n.Node>) {
		const flow = await site.deploy(resuming(['Jobs > First', ...chains], nodes));
		await flow.send([{ id: 1 }]);
	},
	async 'Durable Run'(site: Site, chains: string[], nodes: Record<string, n8n.Node>) {
		const first = {
			Webhook: n8n.webhook({ responseMode: 'responseNode' }),
			Durable: durable(),
			Respond: n8n.respond(),
		};
		const flow = await site.deploy(
			n8n.workflow({ ...first, ...nodes }, ['Webhook > Durable > Respond > First', ...chains]),
		);
		await flow.send({});
	},
};

async function check(site: Site, seed: number, starter: keyof typeof STARTERS): Promise<void> {
	const random = new Random(MersenneTwister19937.seed(seed));
	const sub = await deploySub(site, 'In > Out', { In: tracedCall('In'), Out: tracedCall('Out') });
	const shape = new Shape(random, sub.id);
	shape.chains.push(`${shape.draw('First', random.integer(3, 5))} > Last`);
	const nodes = { ...shape.nodes, First: n8n.set('{ trail: "" }'), Last: tracedCall('Last') };

	site.provider.answer = (call) => ({ body: answerTo(call) });
	await (
		await site.deploy(
			n8n.workflow({ Webhook: n8n.webhook(), ...nodes }, ['Webhook > First', ...shape.chains]),
		)
	).run({});
	const plain = effectsOf(site.provider.calls.splice(0));

	// By the number of calls that have been carried out, so that every fault is reached.
	const [killAt, ...failAt] = [1, 2, 3, 4].map(() => random.integer(0, plain.length - 1));
	const isKilledAfterEffect = random.bool();
	const carriedOut: Call[] = [];
	let lost: Call | undefined;
	site.provider.answer = async (call) => {
		if (failAt.includes(carriedOut.length)) {
			failAt.splice(failAt.indexOf(carriedOut.length), 1);
			return { status: 503 };
		}
		const kills = carriedOut.length === killAt && !lost;
		if (!kills || isKilledAfterEffect) carriedOut.push(call);
		if (!kills) return { body: answerTo(call) };
		lost = call;
		await killAndLapse(site);
		return await new Promise(() => undefined);
	};
	await STARTERS[starter](site, shape.chains, nodes);
	await answerReviews(site, carriedOut, () => lost!);
	expect([lost !== undefined, failAt]).toEqual([true, []]);
	expect(effectsOf(carriedOut)).toEqual(plain);
}

describe('a generated workflow, with failed calls and a killed worker, does what plain n8n does', () => {
	for (let seed = 1; seed <= sized(24, 400); seed++) {
		const starter = seed % 4 < 2 ? 'Dedup Queue Trigger' : 'Durable Run';
		it.concurrent(
			`after ${starter}, with the seed ${seed}`,
			onSite(STORES[seed % 2], (site) => check(site, seed, starter)),
		);
	}
});
