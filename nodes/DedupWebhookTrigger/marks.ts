// Marks in the editor what would keep the trigger from being published.

import type { INodeProperties } from 'n8n-workflow';

import { durationChecks } from '../fields/durationChecks';
import { editorMark, hasText, matches } from '../fields/editorMarks';
import { constantMarks, jobMarks, plainTextMark } from '../fields/jobMarks';
import { triggerMarks } from '../fields/triggerMarks';
import { EXPECT_EVERY } from './quiet';

const OTHER = { sender: ['other'] };

export const webhookMarks: INodeProperties[] = [
	...triggerMarks(),
	...jobMarks,
	...durationChecks(['options.signatureTolerance', 'duplicateWithin', EXPECT_EVERY]),
	plainTextMark('eventId', 'Event ID', { show: OTHER }),
	plainTextMark('options.eventId', 'Event ID', { hide: OTHER }),
	plainTextMark('options.eventType', 'Event Type From', { show: OTHER }),
	...constantMarks('Group'),
	editorMark({
		name: 'pathMark',
		needs: 'A Path without a :parameter',
		remedy: 'Type a fixed Path',
		hint: 'Have the sender put that value into the query or the body',
		show: hasText('path'),
		hide: matches('path', '^(?!\\s*(.*/)?:)'),
	}),
	editorMark({
		name: 'headerMark',
		needs: 'Only a name in Header',
		remedy: 'Type a name such as X-Signature',
		hint: 'The secret belongs in the credential',
		show: { ...OTHER, ...hasText('header') },
		hide: { check: ['none'], ...matches('header', '^=', '^\\s*[\\w.-]+\\s*:?\\s*$') },
	}),
];
