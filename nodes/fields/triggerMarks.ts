// Marks in the editor what would keep either trigger from being published.

import type { INodeProperties } from 'n8n-workflow';

import { placesOf } from '../../n8n/optionPlaces';
import { durationChecks } from './durationChecks';
import { editorMark, hasNumber, hasText, isSet } from './editorMarks';
import { LEASE_PATHS } from './leases';

const DURATIONS = ['backoff', 'longestBackoff', 'rateWindow', 'pollInterval', 'keepHistory'];

/** `canResume` shows the versions of the node that have On Retry. */
export const triggerMarks = (canResume: Record<string, number[]> = {}): INodeProperties[] => [
	...durationChecks([...LEASE_PATHS, ...DURATIONS.map((name) => `options.${name}`)]),
	...placesOf('options.batchSize').map((path) =>
		editorMark({
			name: 'batchSizeMark',
			needs: 'Start Over (for a Batch Size above 1)',
			remedy: 'Remove Batch Size, or set On Retry to Start Over',
			hint: 'A job can resume only in an execution of its own',
			show: { ...canResume, ...hasNumber(path), [`/${path}`]: [{ _cnd: { gt: 1 } }] },
			hide: { onRetry: ['restart'] },
		}),
	),
	...placesOf('options.rateWindow').map((path) =>
		editorMark({
			name: 'rateWindowMark',
			needs: 'Rate Limit (for the Rate Window)',
			remedy: 'Add Rate Limit under Limits, or remove Rate Window',
			show: hasText(path),
			hide: { ...isSet('options.rateLimit'), ...isSet('options.tenantRateLimit') },
		}),
	),
];
