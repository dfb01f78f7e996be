import type { INode } from 'n8n-workflow';

import type { Terms } from '../../core/claims/holds';
import { toScope, type Scope } from '../../core/claims/scope';
import { parseDurationMs, parseRetentionMs } from '../../core/duration';
import type { NodeRun } from '../shared/nodeRun';
import { DEFAULTS } from './options';

const TEST_KEEP_MS = 5 * 60_000;

/** A Guard's own scope is named after IDs, so that it survives renaming. */
export function ownScopeName(run: NodeRun, guard: INode): string {
	return `${run.context.getWorkflow().id ?? 'unsaved'}/${guard.id ?? guard.name}`;
}

export interface Placement {
	terms: Terms;
	/** In a test run, the production scope: it is read first and never written. */
	production?: Scope;
}

export function readTerms(run: NodeRun, doneBy: Terms['doneBy']): Placement {
	const { settings, engine } = run;
	const duration = (name: keyof typeof DEFAULTS, label: string): number =>
		parseDurationMs(settings.text(`options.${name}`, DEFAULTS[name]), label);

	const isLock = doneBy === 'nothing';
	const realm = isLock ? 'locks' : 'claims';
	const scopeName = settings.text('options.scopeName') || ownScopeName(run, engine.node);
	const rememberFor = settings.text('options.rememberFor', DEFAULTS.rememberFor);
	const terms: Terms = {
		scope: toScope(scopeName, realm),
		doneBy,
		ephemeral: isLock,
		keepMs: parseRetentionMs(rememberFor, 'Remember For'),
		leaseMs: duration('lease', 'Lease'),
		longestWaitMs: duration('longestWait', 'Longest Wait'),
		graceMs: duration('graceAfterWait', 'Grace After Wait'),
	};
	if (!engine.isEditorRun || settings.flag('options.useProductionKeys', false)) return { terms };

	run.hint(
		'This is a test run. It reads production keys but writes only test keys, which are kept for five minutes. The option "Use Production Keys in Editor" makes it real.',
	);
	return {
		production: terms.scope,
		terms: {
			...terms,
			scope: toScope(scopeName, `test ${realm}`),
			ephemeral: true,
			keepMs: Math.min(terms.keepMs ?? Infinity, TEST_KEEP_MS),
		},
	};
}
