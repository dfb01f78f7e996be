// Measures us beside our peers. `--only <pattern>` picks sections, and `--json` ends with the ratios.

import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';

import { withProgress } from '../test/support/progress';
import { runScript } from '../test/support/script';
import { Report } from './report';
import { backlog } from './sections/backlog';
import { requestCost } from './sections/bursts';
import { commits } from './sections/commits';
import { callLimit, outage } from './sections/destinations';
import { dispatch } from './sections/dispatch';
import { drain } from './sections/drain';
import { durable } from './sections/durable';
import { enqueue } from './sections/enqueue';
import { growth } from './sections/growth';
import { guard } from './sections/guard';
import { history } from './sections/history';
import { intake, lazySandbox, legacyEngine } from './sections/intake';
import { intakeServer } from './sections/intakeServer';
import { items } from './sections/items';
import { n8n, resume } from './sections/n8n';
import { scale } from './sections/scale';
import { search } from './sections/search';
import { tenants } from './sections/tenants';
import { unfinished } from './sections/unfinished';
import { Stage } from './stage';

const SECTIONS = {
	guard,
	enqueue,
	commits,
	drain,
	tenants,
	dispatch,
	scale,
	growth,
	backlog,
	history,
	search,
	unfinished,
	resume,
	durable,
	items,
	outage,
	callLimit,
	intake,
	intakeServer,
	requestCost,
	lazySandbox,
	legacyEngine,
	n8n,
};

void runScript(async () => {
	const { values } = parseArgs({
		options: { json: { type: 'boolean' }, only: { type: 'string', default: '' } },
	});
	const sections = Object.entries(SECTIONS).filter(([name]) =>
		new RegExp(values.only.trim(), 'i').test(name),
	);
	if (sections.length === 0)
		throw new Error(`--only matches none of: ${Object.keys(SECTIONS).join(', ')}`);

	const report = new Report();
	console.log(
		`${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node.js ${process.version}`,
	);
	for (const [name, section] of sections) {
		const stage = new Stage();
		await withProgress(`\n${name}`, () => section(stage, report)).finally(() => stage.clear());
	}
	console.log(
		report.misses.length > 0
			? `\nBelow target: ${report.misses.join(', ')}`
			: '\nNothing is below its target.',
	);
	if (values.json) console.log(JSON.stringify(report.ratios));
});
