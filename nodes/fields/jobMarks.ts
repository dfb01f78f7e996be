// Marks in the editor the options with which no job could be stored.

import type { IDisplayOptions, INodeProperties } from 'n8n-workflow';

import { placesOf } from '../../n8n/optionPlaces';
import { durationChecks } from './durationChecks';
import { editorMark, hasText, isAnywhere, isSet, matches } from './editorMarks';

const DURATIONS = ['delay', 'rememberFor', 'quietPeriod', 'maximumWait'];

export const plainTextMark = (
	path: string,
	label: string,
	{ show, hide }: IDisplayOptions,
): INodeProperties =>
	editorMark({
		name: `${path.replace('.', '_')}Mark`,
		needs: `An expression in ${label}`,
		// Switching the field to Expression is not enough, since the text stays as it is.
		remedy: `Write ${label} as {{ $json.… }}`,
		hint: 'Plain text would be the same for every event',
		show: { ...show, ...hasText(path) },
		hide: { ...hide, ...matches(path, '^=[^]*\\{\\{') },
	});

export const constantMarks = (
	label: 'Group' | 'Tenant',
	{ show, hide }: IDisplayOptions = {},
): INodeProperties[] =>
	placesOf(`options.${label.toLowerCase()}`).map((path) => ({
		...plainTextMark(path, label, {
			show,
			hide: { ...hide, ...isAnywhere(`options.constant${label}`, true) },
		}),
		hint: `Plain text would be the same for every event. If you mean that, turn on Constant ${label} under ${label === 'Group' ? 'Order and Timing' : 'Options'}.`,
	}));

export const jobMarks: INodeProperties[] = [
	...durationChecks(DURATIONS.map((name) => `options.${name}`)),
	...constantMarks('Tenant'),
	editorMark({
		name: 'modeMark',
		needs: 'Group (for this Mode)',
		remedy: 'Fill in Group',
		hint: 'This Mode merges the events of a group, such as one chat or one customer',
		show: hasText('options.mode'),
		hide: { ...matches('options.mode', '^=', '^\\s*[Oo]nce'), ...isSet('options.group') },
	}),
	...placesOf('options.version').map((version) =>
		editorMark({
			name: 'versionMark',
			needs: 'Group (for Version)',
			remedy: 'Fill in Group, or remove Version',
			hint: 'Versions are compared among the events of a group',
			show: hasText(version),
			hide: isSet('options.group'),
		}),
	),
	...placesOf('options.runAt').flatMap((runAt) =>
		placesOf('options.delay').map((delay) =>
			editorMark({
				name: 'runAtMark',
				needs: 'Either Run At or Delay',
				remedy: 'Remove one of them',
				show: { ...hasText(runAt), ...hasText(delay) },
			}),
		),
	),
];
