import { openCallsOf, type Doubt } from '../../core/calls/review';
import { DEAD, jobPages } from '../../core/jobs/jobFilter';
import { resolveCalls } from '../../admin/jobActions';
import { decodePayload } from '../../core/jobs/jobPayload';
import type { Store } from '../../stores';
import { receiptFor, type Effect } from './judge';

export type Asked = Pick<Doubt, 'node' | 'seen'> & { jobId: number };

/** Answers each job in review from the receiver's ledger, as an operator would. Returns the calls that they asked about. */
export async function answerReviews(
	store: Store,
	queue: string,
	ledger: Effect[],
): Promise<Asked[]> {
	const asked = [];
	for await (const { jobs: page } of jobPages(store.history, queue, DEAD, { withPayloads: true })) {
		for (const listed of page.filter((each) => openCallsOf(each).length > 0)) {
			const [{ id: event }] = [decodePayload(listed).json.body as any].flat();
			for (const { id, node, seen, item: line = 1 } of openCallsOf(listed)) {
				const step = Number(node.replace('Step ', ''));
				const happened = ledger.some(
					(call) =>
						call.carriedOut && call.events[0] === event && call.step === step && call.line === line,
				);
				const result = happened
					? JSON.stringify({ receipt: receiptFor(event, step, line) })
					: undefined;
				const action = resolveCalls({
					answer: { happened, result },
					matches: (call) => call.id === id,
				});
				const [{ job }] = await store.jobs.find(queue, [{ id: listed.id }], false);
				await action.apply({ store, queue, token: id }, [job!]);
				asked.push({ jobId: listed.id, node, seen });
			}
		}
	}
	return asked;
}
