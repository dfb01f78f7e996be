import type { INodeProperties } from 'n8n-workflow';

import type { Settings } from '../../n8n/settings';

export const EXPECT_EVERY = 'options.expectEventsEvery';

export const quietOption: INodeProperties = {
	displayName: 'Expect Events Every',
	name: 'expectEventsEvery',
	type: 'string',
	default: '1 day',
	description:
		'Be told when no event has come for this long: one execution fails, and any Idempotency Alert Trigger starts. Allow for nights and weekends.',
};

/** Gives nothing unless the option is set. */
export function readQuietMs(settings: Settings): number | undefined {
	return settings.text(EXPECT_EVERY) === '' ? undefined : settings.duration(EXPECT_EVERY, '', 1000);
}
