import type { FunctionsBase, IDataObject } from 'n8n-workflow';

import type { NewJob } from '../../core/jobs/newJob';
import { toKey, type Key } from '../../core/keys/key';
import { Problem, quote } from '../../core/problem';
import { structureIn } from '../../core/senders/body';
import { typeFilter, typeName, type WebhookEvent } from '../../core/senders/events';
import type { Sender } from '../../core/senders/senders';
import { evaluatorFor } from '../../n8n/engine';
import { isExpression, type Settings } from '../../n8n/settings';
import {
	jobFor,
	jobOptionsReader,
	NOT_SET,
	readCaseless,
	readMode,
	type Identity,
	type JobOptions,
	type ValueOf,
} from '../../runtime/queue/jobRules';
import { groupIfAny, rulesFor } from '../fields/groupRules';
import { readTemplate, type Template, type TemplateRules } from '../fields/template';

const LONGEST_TYPE = 200;

/** Makes jobs of events, by the options that depend on each. It refuses wrong settings when it is made. */
export class EventReader {
	private readonly eventId?: Template;
	private readonly eventType?: Template;
	private readonly group?: Template;
	private readonly tenant?: Template;
	private readonly isWanted?: (type: string) => boolean;
	private readonly isOnce: boolean;
	private readonly readOptions: (valueOf: ValueOf) => JobOptions;

	constructor(
		private readonly context: Pick<FunctionsBase, 'getTimezone'>,
		private readonly settings: Settings,
		private readonly sender: Sender,
	) {
		const read = (parameter: string, rules: TemplateRules): Template | undefined =>
			(settings.raw(parameter) ?? '') === '' ? undefined : readTemplate(settings, parameter, rules);
		this.eventId = read(
			settings.text('sender') === 'other' ? 'eventId' : 'options.eventId',
			fromEvent('Event ID'),
		);
		this.eventType = read('options.eventType', fromEvent('Event Type From'));
		this.group = read('options.group', rulesFor('Group', settings));
		this.tenant = read('options.tenant', rulesFor('Tenant', settings));
		this.isWanted = typeFilter(settings.text('options.eventTypes'));
		this.isOnce = readMode(settings, 'options.') === 'once';
		if (!this.isOnce && !this.group) {
			throw new Problem(
				'invalid_setting',
				'This "Mode" merges the events of a group, but there is no "Group"',
				'Fill in "Group", with an expression such as {{ $json.body.chatId }}.',
			);
		}
		this.readOptions = jobOptionsReader(settings, {
			zone: context.getTimezone(),
			hasGroup: this.group !== undefined,
		});
		// A fixed value that is wrong would make every event a dead job.
		this.readOptions((parameter) =>
			isExpression(settings.raw(parameter)) ? NOT_SET : settings.raw(parameter),
		);
	}

	/** Gives nothing for an event that is filtered out, and a job with a fault for one that cannot run. */
	read(event: WebhookEvent): NewJob | undefined {
		const job = this.jobOf(event);
		// JSON that is sent as text stays text for a workflow whose options do not look inside it.
		const body = job?.fault && structureIn(event.item.body);
		if (body) return this.read({ ...event, item: { ...event.item, body } });
		if (job) job.labels.eventType = ifReadable(() => this.typeOf(event))?.slice(0, LONGEST_TYPE);
		return job;
	}

	typeOf({ item }: WebhookEvent): string | undefined {
		const { eventType, context } = this;
		if (!eventType) return typeName(this.sender.eventType(item));
		const evaluate = evaluatorFor(context, item as IDataObject);
		return typeName([naming('Event Type From', () => eventType(item, evaluate))]);
	}

	private jobOf(event: WebhookEvent): NewJob | undefined {
		const { settings } = this;
		const evaluate = evaluatorFor(this.context, event.item as IDataObject);
		const payload = { json: event.item, files: event.files };
		const caseless = readCaseless(settings);
		const idOf = (text: string): Identity => {
			const key = toKey(text, caseless.includes('event'));
			return { key, event: key, caseless };
		};
		const readTenant = (): Key | undefined =>
			this.tenant && toKey(this.tenant(event.item, evaluate), false);
		let identity = idOf(event.id);
		let sameAs = event.sameAs === undefined ? undefined : [idOf(event.sameAs).key.digest];
		let options: JobOptions;
		try {
			if (event.fault) throw new Error(event.fault);
			if (this.isFilteredOut(event)) return undefined;
			if (this.eventId) {
				identity = idOf(naming('Event ID', () => this.eventId!(event.item, evaluate)));
				sameAs = undefined;
			}
			identity.tenant = naming('Tenant', readTenant);
			options = this.readOptions((parameter) => {
				const raw = settings.raw(parameter);
				return isExpression(raw) ? evaluate(raw.slice(1)) : raw;
			});
			if (this.group) {
				const readGroup = (): Key =>
					toKey(this.group!(event.item, evaluate), caseless.includes('group'));
				const { group, lacksGroup } = naming('Group', () =>
					this.isOnce ? groupIfAny(readGroup) : { group: readGroup() },
				);
				identity = { ...identity, group, lacksGroup, key: this.isOnce ? identity.key : group! };
			}
		} catch (error) {
			// Or erasing the tenant would miss this event.
			identity.tenant ??= ifReadable(readTenant);
			const fault = (event.fault ? '' : aboutBody(event)) + (error as Error).message;
			return { ...jobFor(settings, identity, payload), sameAs, fault };
		}
		return { ...jobFor(settings, identity, payload, options), sameAs };
	}

	private isFilteredOut(event: WebhookEvent): boolean {
		const { isWanted } = this;
		if (!isWanted) return false;
		const type = this.typeOf(event);
		// Dropping it could lose an event that is wanted.
		if (type === undefined) throw new Error('The event has no type to compare with "Event Types"');
		return ![type, ...(this.sender.otherNames?.(type, event.item) ?? [])].some(isWanted);
	}
}

/** Why the fields that an expression looks for are not there. */
function aboutBody({ item, files }: WebhookEvent): string {
	if (typeof item.body === 'string') return 'The body is text and not JSON, so it has no fields. ';
	const type = item.headers['content-type'] ?? '';
	if (files.size === 0 || /^multipart\/form-data/i.test(type)) return '';
	return `The body is a file and has no fields, since its Content-Type is ${quote(type)}. `;
}

function fromEvent(label: string): TemplateRules {
	const remedy = `Switch "${label}" to Expression, and type a field of the event, such as {{ $json.body.id }}.`;
	return { label, allowPlainText: false, remedy };
}

function ifReadable<T>(read: () => T): T | undefined {
	try {
		return read();
	} catch {
		return undefined;
	}
}

/** Says in an error which setting it comes from. */
function naming<T>(label: string, read: () => T): T {
	try {
		return read();
	} catch (error) {
		throw new Error(`"${label}" could not be read from the event. ${(error as Error).message}`);
	}
}
