import type { IDisplayOptions, INodeProperties } from 'n8n-workflow';

import { DURATION_PATTERN, FOREVER_PATTERN } from '../../core/duration';
import { placesOf } from '../../n8n/optionPlaces';
import { labelOf } from '../../n8n/settings';
import { editorMark, hasText, matches } from './editorMarks';

/** Marks the node while the duration at `path` is unreadable. */
export function durationCheck(path: string, hide: IDisplayOptions['hide'] = {}): INodeProperties {
	const label = labelOf(path);
	const readable = ['^=', '^\\s*$', DURATION_PATTERN];
	if (path.endsWith('rememberFor')) readable.push(FOREVER_PATTERN);
	return editorMark({
		name: `${path.replace(/^.*\./, '')}Unit`,
		needs: `Unit of ${label} (as in "10 minutes")`,
		remedy: `Type it into ${label}${path.startsWith('tuning.') ? ', on the Settings tab' : ''}`,
		hint: 'Write seconds, minutes, hours, days, weeks or months after the number. "M" could be minutes or months.',
		show: hasText(path),
		hide: { ...matches(path, ...readable), ...hide },
	});
}

/** The same for options, wherever a node with several lists has them. */
export function durationChecks(names: string[], hide?: IDisplayOptions['hide']): INodeProperties[] {
	return names.flatMap((name) => placesOf(name)).map((path) => durationCheck(path, hide));
}
