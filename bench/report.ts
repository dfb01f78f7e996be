import type { Rate } from './measure';

export const figure = (value: number) =>
	value.toLocaleString('en-US', { maximumSignificantDigits: 3 });

const listOf = (rates: Rate[]) =>
	rates.map(({ name, perSecond }) => `${name} ${figure(perSecond)}/s`).join(', ');

export class Report {
	readonly ratios: Record<string, number> = {};
	readonly misses: string[] = [];

	/** Compares the first rate with the best of the others. Those `beside` are only shown. */
	row(name: string, target: number, [ours, ...peers]: Rate[], beside: Rate[] = []): void {
		const ratio = ours.perSecond / Math.max(...peers.map(({ perSecond }) => perSecond));
		this.ratios[name] = Math.floor(ratio * 100) / 100;
		this.line(
			name,
			`${this.ratios[name].toFixed(2)} (target ${target}): ${listOf([ours, ...peers, ...beside])}`,
			ratio >= target,
		);
	}

	line(name: string, text: string, meetsTarget = true): void {
		if (!meetsTarget) this.misses.push(name);
		console.log(`${name.padEnd(23)} ${text}`);
	}
}
