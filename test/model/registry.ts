// A registry must behave like one Map, although each process goes by the entries that it last saw.

import fc from 'fast-check';

import { digestOf, randomToken } from '../../core/ids';
import { Registry } from '../../stores/registry';
import { agree } from './agree';
import type { Subject } from './subjects';

type Entry = { count: number };

export const registrySequence = fc.array(
	fc.record({
		kind: fc.constantFrom('add', 'add', 'add', 'delete', 'write', 'readOrWrite', 'list'),
		id: fc.constantFrom(digestOf('a'), digestOf('a'), digestOf('b')),
		process: fc.nat(1),
		stutters: fc.constantFrom(false, false, false, true),
	}),
	{ maxLength: 8, size: 'max' },
);

type Sequence = typeof registrySequence extends fc.Arbitrary<infer Value> ? Value : never;

export async function checkRegistry(subjects: Subject[], steps: Sequence): Promise<void> {
	const [name, model] = [randomToken(), new Map<string, number>()];
	const processes = [0, 1].map(() =>
		subjects.map(({ transport }) => new Registry<Entry>(transport, name)),
	);

	for (const [position, { kind, id, process, stutters }] of steps.entries()) {
		for (const subject of subjects) subject.stutters = stutters;
		const fresh = { count: 100 * position };
		const same = (expected: unknown, ask: (registry: Registry<Entry>) => Promise<unknown>) =>
			agree(subjects, expected, (subject) => ask(processes[process][subjects.indexOf(subject)]));

		switch (kind) {
			case 'add':
				model.set(id, (model.get(id) ?? 0) + 1);
				await same({ count: model.get(id) }, (registry) =>
					registry.change(id, (entry) => ({ count: (entry?.count ?? 0) + 1 })),
				);
				break;
			case 'delete':
				model.delete(id);
				await same(undefined, (registry) => registry.change(id, () => undefined));
				break;
			case 'write':
				model.set(id, fresh.count);
				await same(undefined, (registry) => registry.write(id, fresh));
				break;
			case 'readOrWrite':
				model.set(id, model.get(id) ?? fresh.count);
				await same(
					model.get(id),
					async (registry) => (await registry.readOrWrite(id, fresh)).count,
				);
				break;
			case 'list':
				await same([...model.values()].sort(), async (registry) =>
					(await registry.list()).map(({ count }) => count).sort(),
				);
		}
	}
}
