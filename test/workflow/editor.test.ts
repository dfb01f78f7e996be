import { NodeHelpers } from 'n8n-workflow';

import { DedupEnqueue } from '../../nodes/DedupEnqueue/DedupEnqueue.node';
import { onSite } from '../support/jest/sites';
import { idsOf, pipeline, QUEUE, rows, through } from '../support/n8n/pipeline';
import { enqueue2, guard, type Node } from '../support/n8n/workflow';
import { STORES } from '../support/servers';

const key = '={{ $json.id }}';
const { description } = new DedupEnqueue();
/** The parameters that the editor keeps: those that it shows and that are not at their defaults. */
const asSaved = (node: Node) =>
	NodeHelpers.getNodeParameters(
		description.properties,
		node.parameters,
		false,
		false,
		node,
		description,
	)!;
const step = (nodeName: string) => ({ destinationNode: { nodeName, mode: 'inclusive' } });

describe.each(STORES)('the editor on %s', (store) => {
	it.concurrent.each(['claim', 'markSeen'])(
		'"Execute step" on %s leaves its sample new',
		(operation) =>
			onSite(store, async (site) => {
				const flow = await site.deploy(through(guard({ operation, key })));
				for (const request of [step('Node'), step('Node'), {}]) {
					const execution = await flow.runInEditor(rows(1), request);
					expect(execution.items('Node')).toHaveLength(1);
					expect(execution.hints('Node')).toContain('do their real work');
				}
			})(),
	);

	it.concurrent(
		'"Execute step" on the trigger leaves its job in the test queue',
		onSite(store, async (site) => {
			const producer = await site.deploy(through(enqueue2({ queue: QUEUE, key })));
			await producer.runInEditor(rows(1));
			expect((await producer.runInEditor(rows(1))).hints('Node')).toContain(
				'has enqueued this sample already',
			);
			const consumer = await site.deploy(pipeline());
			const start = { triggerToStartFrom: { name: 'Jobs' } };
			for (const request of [step('Work'), {}])
				expect(
					(await consumer.runInEditor([], { ...start, ...request })).items('Jobs'),
				).toHaveLength(1);
		}),
	);

	it.concurrent.each([
		['once', 'latest'],
		['latest', 'once'],
	])('F31: changing the mode from %s to %s keeps the event ID and the group', (before, after) =>
		onSite(store, async (site) => {
			const typed = enqueue2({ queue: QUEUE, mode: before, key, group: '={{ $json.chat }}' });
			const parameters = asSaved({ ...typed, parameters: { ...asSaved(typed), mode: after } });
			const flow = await site.deploy(pipeline({ nodes: { Enqueue: { ...typed, parameters } } }));
			for (const id of ['a', 'a', 'a', 'b']) {
				await flow.send([{ id, chat: 7 }]);
				await site.drained(QUEUE);
			}
			expect(idsOf(site.provider.calls)).toEqual(['a', 'b']);
		})(),
	);
});
