import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { NodeHelpers } from 'n8n-workflow';

import { SENDERS } from '../../core/senders/senders';
import { placesOf } from '../../n8n/optionPlaces';
import { labelOf, Settings } from '../../n8n/settings';
import { DedupEnqueue } from '../../nodes/DedupEnqueue/DedupEnqueue.node';
import { DedupQueue } from '../../nodes/DedupQueue/DedupQueue.node';
import { DedupQueueTrigger } from '../../nodes/DedupQueueTrigger/DedupQueueTrigger.node';
import { DedupWebhookTrigger } from '../../nodes/DedupWebhookTrigger/DedupWebhookTrigger.node';
import { DurableRun } from '../../nodes/DurableRun/DurableRun.node';

/** A node's form, by the functions that n8n's editor and its engine use. */
function formOf({ description }, typeVersion = [description.version].flat().at(-1)) {
	const node = { typeVersion };
	const pass = (values, withDefaults): any =>
		NodeHelpers.getNodeParameters(
			description.properties,
			values,
			withDefaults,
			false,
			node,
			description,
		);
	const open = (values) => pass(values, true);
	const save = (values) => pass(open(values), false);
	const visible = (fields, values, root) =>
		fields.filter(
			(field) =>
				field.type !== 'hidden' &&
				NodeHelpers.displayParameter(values, field, node, description, root),
		);
	const shown = (typed) => visible(description.properties, open(typed), open(typed));
	const field = (typed, name) => shown(typed).find((each) => each.name === name);
	return {
		open,
		save,
		shown,
		field,
		change: (typed, changes) => open({ ...save(typed), ...changes }),
		listed: (typed, list) => visible(field(typed, list).options, open(typed)[list], open(typed)),
	};
}

const [webhook, durable] = [formOf(new DedupWebhookTrigger()), formOf(new DurableRun())];
const starters = Object.entries({
	webhook,
	durable,
	'queue trigger': formOf(new DedupQueueTrigger()),
	'queue trigger 1': formOf(new DedupQueueTrigger(), 1),
	enqueue: formOf(new DedupEnqueue()),
	'enqueue 1': formOf(new DedupEnqueue(), 1),
});
const namesOf = (fields) => fields.map(({ name }) => name);
const listsOf = (form, typed) =>
	namesOf(form.shown(typed).filter(({ type }) => type === 'collection'));

describe.each(starters)('the form of %s', (_name, form) => {
	const typed = { sender: 'other', mode: 'debounce', tuning: { longestWait: '1 day' } };
	const moved = listsOf(form, typed)
		.filter((list) => list !== 'options')
		.flatMap((list) => form.listed(typed, list).map((field) => ({ ...field, list })))
		.filter(({ name }) => placesOf(`options.${name}`).length > 1);
	const valuesFor = ({ type, options }) =>
		({
			string: ['', '3 days', '={{ $json.x }}'],
			dateTime: ['', '2027-01-01T00:00:00'],
			number: [0, -5],
			boolean: [true, false],
		})[type] ?? options.map(({ value }) => value);

	it('offers at most ten options in any list', () => {
		const senders = form === webhook ? Object.keys(SENDERS) : [undefined];
		for (const sender of senders)
			for (const list of listsOf(form, { sender }))
				expect(form.listed({ ...typed, sender }, list).length).toBeLessThanOrEqual(10);
	});

	it('keeps and shows what was saved in Options, and does not offer it a second time', () => {
		expect(moved.length).toBeGreaterThan(8);
		for (const field of moved) {
			for (const value of valuesFor(field)) {
				const saved = { ...typed, options: { [field.name]: value } };
				expect(form.open(form.save(saved)).options).toEqual(saved.options);
				expect(namesOf(form.listed(saved, 'options'))).toContain(field.name);
				expect(namesOf(form.listed(saved, field.list))).not.toContain(field.name);
			}
		}
	});

	it('has each option read from its list, and named in errors as it is labelled', () => {
		for (const field of moved) {
			const { list, name, displayName } = field;
			const value = valuesFor(field)[1];
			const parameters = form.open({ ...typed, [list]: { ...typed[list], [name]: value } });
			expect(Settings.ofParameters(parameters).raw(`options.${name}`)).toBe(value);
			if (field.type !== 'boolean' && name !== 'afterCrash')
				expect(displayName).toContain(labelOf(`options.${name}`));
		}
	});
});

it.each([
	['webhook', webhook, { keep: 'latest', eventTypes: 'invoice.*', binaryData: true }],
	['durable', durable, {}],
])('a Mode that %s has saved in its Options stays, and counts', (_name, form, more) => {
	const options = { mode: 'debounce', group: '={{ $json.id }}', quietPeriod: '1 hour', ...more };
	const parameters = form.open(form.save({ options }));
	const settings = Settings.ofParameters(parameters);
	for (const [name, value] of Object.entries(options))
		expect(settings.raw(`options.${name}`)).toBe(value);
	expect(namesOf(form.shown({ options }))).not.toContain('mode');
	expect(namesOf(form.shown({ options }))).not.toContain('group');
});

describe("the webhook trigger's form", () => {
	it('has one Group for any sender, with an example from its events', () => {
		for (const sender of Object.keys(SENDERS))
			for (const mode of ['once', 'latest'])
				expect(namesOf(webhook.shown({ sender, mode })).filter((n) => n === 'group')).toHaveLength(
					1,
				);
		expect(webhook.field({ sender: 'telegram' }, 'group').placeholder).toContain('message.chat.id');
	});

	it('marks a mistake right below its field', () => {
		const typed = { group: 'body.customer', retries: { backoff: '10' } };
		expect(namesOf(webhook.shown(typed)).join(' ')).toMatch(
			/group groupMark .* retries backoffUnit/,
		);
	});

	it('is found in the node panel by the name of each sender', () => {
		const names = Object.values(SENDERS).map(({ name }) => name.toLowerCase());
		const path = join(__dirname, '../../nodes/DedupWebhookTrigger/DedupWebhookTrigger.node.json');
		const codex = JSON.parse(readFileSync(path, 'utf8'));
		const isFound = (name) => codex.alias.some((alias) => name.includes(alias));
		expect(names.filter((name) => !isFound(name))).toEqual(['other']);
	});

	it("does not keep one sender's Event Types for another", () => {
		const typed = { options: { stripeEventTypes: 'invoice.paid' } };
		const typesIn = (parameters) => Settings.ofParameters(parameters).raw('options.eventTypes');
		expect(typesIn(webhook.open(typed))).toBe('invoice.paid');
		expect(typesIn(webhook.change(typed, { sender: 'github' }))).toBeUndefined();
	});
});

describe("Dedup Queue's form", () => {
	const queue = formOf(new DedupQueue());
	const choicesOf = (form, typed, name) => form.field(typed, name).options.map((o) => o.value);

	it('has one operation that removes jobs, and one that runs them', () => {
		expect(choicesOf(queue, {}, 'operation').slice(4)).toEqual([
			...['getJob', 'listJobs', 'getCounts', 'resolveCall'],
			...['runJobs', 'removeJobs', 'pause', 'resume'],
		]);
	});

	it('keeps the operation and the group of an earlier version', () => {
		const earlier = formOf(new DedupQueue(), 2);
		const saved = { operation: 'removeJob', findBy: 'group', key: 'customer-7' };
		expect(earlier.save(saved)).toMatchObject(saved);
		expect(choicesOf(earlier, saved, 'operation')).toContain('removeJob');
	});

	it('does not take an event ID for a group when Find By is changed', () => {
		const typed = { operation: 'getJob', findBy: 'event', key: 'evt_1' };
		const changed = queue.change(typed, { findBy: 'group' });
		expect([changed.key, changed.group]).toEqual([undefined, '']);
	});

	it('offers to erase only in ways that work', () => {
		const typed = { operation: 'removeJobs', whatToDo: 'eraseJobs' };
		expect(choicesOf(queue, typed, 'findBy')).toEqual(['id', 'event', 'filter']);
	});
});
