import { Problem, quote, quoteList } from '../../../core/problem';
import type { NodeRun } from '../execution/nodeRun';
import { rewind, runsFrom } from '../execution/rewind';
import type { SavedRun } from '../execution/savedRun';
import { doesWork, isEnabled } from '../wiring/work';

/** A link to a Wait names its execution, so one that an earlier attempt made leads nowhere. This has it made again. */
export function renewLinks(run: NodeRun, saved: SavedRun): SavedRun {
	const { graph } = run.engine;
	const isWait = (name: string): boolean =>
		['wait', 'form'].some((type) => isEnabled(graph.named(name)!, type));
	for (const [name, tasks] of Object.entries(saved.runData)) {
		const node = graph.named(name)!;
		if (!/resume(Form)?Url/.test(JSON.stringify(node.parameters))) continue;
		const from = { name, runIndex: tasks.length - 1 };
		const since = [...runsFrom(saved, from).values()];
		const waits = graph.reach(node, undefined).filter((each) => isWait(each.name));
		if (waits.length === 0 || since.some(isWait)) continue;

		const repeated = since.slice(1).filter((each) => doesWork(graph.named(each)!));
		const rewound = repeated.length === 0 && rewind(graph, saved, from);
		if (!rewound) {
			throw new Problem(
				'checkpoint_failed',
				`The link that ${quote(name)} made leads to an execution that has ended, and making a new one would repeat ${quoteList(since)}`,
				`Redrive the job with Start Over. To avoid this, send the link from the node just before ${quote(waits[0].name)}.`,
			);
		}
		const summary = `${quote(name)} runs again, because its link led to an execution that has ended`;
		if (doesWork(node)) run.alert(`${summary}.`, summary);
		return renewLinks(run, rewound);
	}
	return saved;
}
