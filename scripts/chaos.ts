// Sends events through real n8n while workers, the main process, the store and its connections fail.

import { parseArgs } from 'node:util';

import { groupBy } from '../core/groupBy';
import { foldName } from '../core/ids';
import { FAULTS, type Fault } from '../test/chaos/faults';
import { runChaos, WORKERS, type Verdict } from '../test/chaos/run';
import { OURS, strandsOn } from '../test/chaos/strands';
import { startReleased } from '../test/chaos/upgrade';
import { Cluster } from '../test/support/n8n/cluster';
import { cleanUp } from '../test/support/process';
import { runScript } from '../test/support/script';
import { STORES } from '../test/support/servers';

const VIOLATIONS = ['duplicated', 'lost', 'misordered', 'needless'] as const;

function wholeNumber(option: string, typed: string, least: number): number {
	if (/^\d+$/.test(typed.trim()) && Number(typed) >= least) return Number(typed);
	throw new Error(`--${option} is "${typed}". Give a whole number of at least ${least}.`);
}

function readOptions() {
	const { values } = parseArgs({
		options: {
			events: { type: 'string', default: '10000' },
			faults: { type: 'string' },
			seed: { type: 'string', default: '1' },
			store: { type: 'string' },
			workflow: { type: 'string' },
			'remove-duplicates': { type: 'boolean' },
			'no-upgrade': { type: 'boolean' },
			json: { type: 'boolean' },
		},
	});
	const stores = STORES.filter((store) => store === foldName(values.store ?? store));
	if (stores.length === 0)
		throw new Error(
			`--store is "${values.store}". Give postgres or redis, or leave it out for both.`,
		);
	const strands = OURS.filter((strand) => strand === foldName(values.workflow ?? strand));
	if (strands.length === 0)
		throw new Error(
			`--workflow is "${values.workflow}". Give one of ${OURS.join(', ')}, or leave it out for all.`,
		);
	const able = stores.filter((store) => strandsOn(store, strands).length > 0);
	if (able.length === 0) throw new Error('Only Postgres has an outbox. Leave --store out.');
	const events = wholeNumber('events', values.events, 1);
	return {
		stores: able,
		events,
		faults: wholeNumber(
			'faults',
			values.faults ?? String(Math.max(Math.ceil(events / 100), FAULTS.length)),
			0,
		),
		seed: wholeNumber('seed', values.seed, 0),
		strands: values['remove-duplicates'] ? ['removeDuplicates' as const] : strands,
		// Remove Duplicates has no store of its own to strike, and nothing to upgrade.
		kinds: values['remove-duplicates']
			? (['kill', 'freeze', 'terminate', 'killMain'] as Fault[])
			: undefined,
		upgrades: !values['no-upgrade'] && !values['remove-duplicates'],
		json: values.json,
	};
}

/** Counts together the texts that differ only in an event or a long number. */
function tally(title: string, texts: string[]): void {
	const alike = groupBy(texts, (text) =>
		text.replace(/evt_\d+|(?<=[Jj]ob )\d+|\d{4,}/g, '…').slice(0, 200),
	);
	console.log(`${title}: ${texts.length}`);
	for (const [text, { length }] of alike) console.log(`${String(length).padStart(6)} ${text}`);
}

function print(verdicts: Verdict[]): void {
	const rows = verdicts.map(({ strand, causes, doubts, ...verdict }) => [
		strand,
		{
			...verdict,
			inDoubt: doubts.length,
			dead: causes.length,
			...Object.fromEntries(VIOLATIONS.map((kind) => [kind, verdict[kind].length])),
		},
	]);
	console.table(Object.fromEntries(rows));
	tally(
		'Calls in doubt',
		verdicts.flatMap(({ doubts }) => doubts),
	);
	tally(
		'Dead jobs',
		verdicts.flatMap(({ strand, causes }) => causes.map((cause) => `${strand}, ${cause}`)),
	);
	for (const verdict of verdicts)
		for (const kind of VIOLATIONS)
			for (const text of verdict[kind].slice(0, 5)) console.log(`${verdict.strand}: ${text}`);
}

void runScript(async () => {
	const { stores, json, upgrades, ...options } = readOptions();
	const totals = { events: 0, faults: 0, duplicated: 0, lost: 0, misordered: 0, needless: 0 };
	for (const store of stores) {
		console.log(
			`\n${options.events} events and ${options.faults} faults on ${store}, seed ${options.seed}`,
		);
		const { cluster, upgradeTo } = upgrades
			? await startReleased(WORKERS)
			: { cluster: await Cluster.start({ workers: WORKERS }), upgradeTo: undefined };
		const onRound = (done: number, all: number) => console.error(`  round ${done} of ${all}`);
		const { verdicts, struck, refused, byIntake } = await runChaos(cluster, {
			...options,
			strands: strandsOn(store, options.strands),
			store,
			upgradeTo,
			onRound,
		});
		await cleanUp();
		console.log(
			`Faults: ${Object.entries(struck)
				.map(([fault, count]) => `${fault} ${count}`)
				.join(', ')}`,
		);
		for (const [status, count] of Object.entries(refused))
			console.log(`The API's faults answered ${count} call(s) with ${status}`);
		if (byIntake.all > 0)
			console.log(
				`The intake servers accepted ${byIntake.all} request(s), ${byIntake.withoutN8n} while n8n's main process was down`,
			);
		print(verdicts);
		totals.events += options.events;
		totals.faults += Object.values(struck).reduce((sum, count) => sum + count, 0);
		for (const verdict of verdicts)
			for (const kind of VIOLATIONS) totals[kind] += verdict[kind].length;
	}
	const failed = VIOLATIONS.some((kind) => totals[kind] > 0);
	console.log(
		json
			? JSON.stringify(totals)
			: failed
				? 'FAILED'
				: 'Nothing was duplicated, lost or misordered, and no review was needless.',
	);
	process.exitCode = failed ? 1 : 0;
});
