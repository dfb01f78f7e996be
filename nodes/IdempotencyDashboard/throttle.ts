import { setTimeout as sleep } from 'node:timers/promises';

import { Mutex } from 'async-mutex';

import { Problem } from '../../core/problem';

const FREE_GUESSES = 5;
const PAUSE_MS = 500;
const MOST_WAITING = 40;
const FORGET_AFTER_MS = 300_000;

interface Guesser {
	wrong: number;
	waiting: number;
	turn: Mutex;
	forget: NodeJS.Timeout;
}

/** Slows down the logins from an address that has got several wrong. The right password works again as soon as the guessing stops. */
export class Throttle {
	private readonly byAddress = new Map<string, Guesser>();

	/** Right and wrong logins wait alike, or the time would tell them apart. */
	async check(
		address: string,
		isRight: () => boolean,
		onWrong: (count: number) => void,
	): Promise<boolean> {
		const known = this.byAddress.get(address);
		if (known && known.wrong >= FREE_GUESSES) await waitForTurn(known);
		if (isRight()) return true;
		const guesser = this.byAddress.get(address) ?? {
			...{ wrong: 0, waiting: 0, turn: new Mutex() },
			forget: setTimeout(() => this.byAddress.delete(address), FORGET_AFTER_MS).unref(),
		};
		this.byAddress.set(address, guesser);
		guesser.forget.refresh();
		onWrong(++guesser.wrong);
		return false;
	}
}

async function waitForTurn(guesser: Guesser): Promise<void> {
	if (guesser.waiting >= MOST_WAITING)
		throw new Problem(
			'too_many_logins',
			'Too many logins are coming from your address',
			'Try again in a minute.',
		);
	guesser.waiting++;
	await guesser.turn.runExclusive(async () => await sleep(PAUSE_MS));
	guesser.waiting--;
}
