import { forgetKeys, markDoneBy, releaseKeys, type ClaimAction } from '../../../admin/claimActions';
import type { Holder } from '../../../core/claims/store';
import { randomToken } from '../../../core/ids';
import { BY_HAND } from '../display';

export interface ClaimButton {
	label: string;
	/** As in "Release 3 keys?" and "3 keys were released". */
	titleFor: (keys: string) => string;
	done: string;
	meaning: string;
	actionFor: (holder: Holder) => ClaimAction;
	/** Whether the key still has a page afterwards. */
	keepsKey?: boolean;
}

export const CLAIM_BUTTONS: Record<string, ClaimButton> = {
	markDone: {
		label: 'Mark done',
		titleFor: (keys) => `Mark ${keys} done?`,
		done: 'marked done',
		meaning:
			'The work counts as done, and further deliveries are duplicates. If it did not happen, it never will. The kept input is deleted.',
		actionFor: (holder) => markDoneBy(holder, BY_HAND + randomToken()),
		keepsKey: true,
	},
	release: {
		label: 'Release',
		titleFor: (keys) => `Release ${keys}?`,
		done: 'released',
		meaning:
			'The work is done only if its sender sends it again, or a job that stands behind it is redriven. The kept input is deleted.',
		actionFor: () => releaseKeys,
	},
	forget: {
		label: 'Forget',
		titleFor: (keys) => `Forget ${keys}?`,
		done: 'forgotten',
		meaning: 'The next delivery is New, and repeats the work.',
		actionFor: () => forgetKeys,
	},
};
