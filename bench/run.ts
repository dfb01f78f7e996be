// Measures us beside our peers. `--only <pattern>` picks sections, and `--json` ends with the ratios.

import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';

import { withProgress } from '../test/support/progress';
import { runScript } from '../test/support/script';
import { Report } from './report';
import { requestCost } from './sections/bursts';
import { destinations } from './sections/destinations';
import { dispatch } from './sections/dispatch';
import { drain } from './sections/drain';
import { enqueue } from './sections/enqueue';
import { guard } from './sections/guard';
import { intakeServer } from './sections/intakeServer';
import { n8n } from './sections/n8n';
import { search } from './sections/search';
import { space } from './sections/space';
import { Stage } from './stage';

const SECTIONS = {
	guard,
	enqueue,
	drain,
	dispatch,
	space,
	search,
	n8n,
	destinations,
	intakeServer,
	requestCost,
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
