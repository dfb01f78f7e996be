// Finds a typed text in a job. A store only narrows the jobs down, so both stores match alike.

import { foldName } from '../ids';
import { decodePayload } from './jobPayload';
import type { Job } from './store';

/** Each costs the store a pass over every payload. */
const MOST_SPELLINGS = 16;
const MOST_SPELLED = 64;
const SHOWN_BEFORE = 40;

/** A value of a job's item, and the path to it. */
export interface Hit {
	path: string;
	/** A long one begins shortly before the text, so that a list shows that. */
	value: string;
}

// The small sigma has another form at the end of a word.
const fold = (text: string): string => foldName(text).replaceAll('ς', 'σ');

/** The ways that a character can stand in JSON text whose ASCII letters are in lower case. */
function spellingsOf(character: string): string[] {
	const upper = character.toUpperCase();
	const cases = [character, upper, upper.toLowerCase(), `a${upper}`.toLowerCase().slice(1)];
	const forms = cases
		.flatMap((each) => [each, each.normalize('NFC'), each.normalize('NFD')])
		.map((each) => JSON.stringify(each).slice(1, -1));
	return [...new Set(forms.map((each) => each.replace(/[A-Z]/g, (found) => found.toLowerCase())))];
}

export class SearchText {
	private readonly text: string;
	private readonly pattern: RegExp;

	constructor(typed: string) {
		this.text = typed
			.trim()
			.normalize('NFC')
			.replace(/^#(?=\d+$)/, '');
		// A few digits are a part of many times and IDs, whose jobs would bury the one that is sought.
		this.pattern = /^\d{1,5}$/.test(this.text)
			? new RegExp(`(?<!\\d)0*${this.text}(?!\\d)`)
			: new RegExp(fold(this.text).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
	}

	/** Every spelling of the longest piece of the text that has few. A job that matches contains one of them. */
	get spellings(): string[] {
		const characters = [...this.text].slice(0, MOST_SPELLED).map(spellingsOf);
		let best = [''];
		for (const start of characters.keys()) {
			let piece = [''];
			for (const ways of characters.slice(start)) {
				if (piece.length * ways.length > MOST_SPELLINGS) break;
				piece = piece.flatMap((before) => ways.map((way) => before + way));
			}
			if (piece[0].length > best[0].length) best = piece;
		}
		return best;
	}

	/** Gives nothing if the job does not match, and no `hit` if only its labels do. */
	findIn(job: Job): { hit?: Hit } | undefined {
		const labels = [job.labels, ...job.timeline!.merged].flatMap(
			({ key, eventId, group, tenant, eventType }) => [key, eventId, group, tenant, eventType],
		);
		const hit = this.hitIn(decodePayload(job).json, []);
		const isInLabels = labels.some((each) => each && fold(each).includes(fold(this.text)));
		return hit || isInLabels ? { hit } : undefined;
	}

	private hitIn(value: unknown, path: string[]): Hit | undefined {
		if (typeof value === 'string' || typeof value === 'number') {
			const whole = String(value);
			const at = fold(whole).search(this.pattern);
			if (at === -1) return undefined;
			const shown = at > SHOWN_BEFORE ? `…${whole.slice(at - SHOWN_BEFORE)}` : whole;
			return { path: path.join('.'), value: shown };
		}
		for (const [name, child] of Object.entries(value ?? {})) {
			const hit = this.hitIn(child, [...path, name]);
			if (hit) return hit;
		}
		return undefined;
	}
}
