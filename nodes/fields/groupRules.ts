// How a Group and a Tenant are read, in Dedup Enqueue and in Dedup Webhook Trigger.

import type { Key } from '../../core/keys/key';
import { Problem } from '../../core/problem';
import type { Settings } from '../../n8n/settings';
import type { Identity } from '../../runtime/queue/jobRules';
import type { TemplateRules } from './template';

/** A field's name, typed as plain text, would put all jobs into one group or tenant. So a constant must be asked for. */
export function rulesFor(label: 'Group' | 'Tenant', settings: Settings): TemplateRules {
	return {
		label,
		allowPlainText: settings.flag(`options.constant${label}`, false),
		remedy: `Drag a field into "${label}", or switch it to Expression and type {{ $json.body.customerId }}. If you do mean one ${label.toLowerCase()} for all jobs, turn on "Constant ${label}" under ${label === 'Group' ? 'Order and Timing' : 'Options'}.`,
	};
}

/** In the mode Once a group only keeps order, so an event that fails so can still run. */
export function isMissingKey(error: unknown): boolean {
	return error instanceof Problem && error.code === 'missing_key';
}

export function groupIfAny(read: () => Key): Pick<Identity, 'group' | 'lacksGroup'> {
	try {
		return { group: read() };
	} catch (error) {
		if (isMissingKey(error)) return { lacksGroup: true };
		throw error;
	}
}
