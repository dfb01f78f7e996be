import { Problem } from '../../../core/problem';
import type { PageRequest, Query } from '../pageRequest';

/** Together shorter than a proxy waits for an answer. What is left then takes another press. */
export const TIME_LIMITS_MS = { count: 8000, act: 15_000 };

/** What a button has done. */
export interface Result {
	/** What the next page says, with a link to the record. */
	notice?: { text: string; href?: string; linkText?: string };
	next: Query;
	/** What the log says that it was about. It holds no keys, and is absent if nothing was done. */
	subject?: Record<string, string | number>;
}

/** What a page asks before a button is carried out. */
export interface Question {
	title: string;
	lines: string[];
	/** Absent if there is nothing to do. */
	button?: string;
	/** What the button posts, and where "Back" leads. */
	posts: Query;
	back: Query;
	/** Whether it has a box to forget event IDs too, and whether that is ticked. */
	offersForgetting?: boolean;
	forgets?: boolean;
	/** Whether it has a field for what a call would have returned. */
	offersResult?: boolean;
}

export interface Action {
	/** Absent if the button needs no confirmation. */
	ask?(request: PageRequest): Promise<Question>;
	act(request: PageRequest): Promise<Result>;
}

export class Changed extends Problem {
	constructor(readonly href: string) {
		super(
			'changed',
			'This has changed since the page was loaded, so this press did nothing',
			'An earlier press, or somebody else, may have dealt with it.',
		);
	}
}
