import { DateTime } from 'luxon';

import { countOf } from '../../core/countOf';
import { BUCKET_MS, type Counter } from '../../core/jobs/history';
import { tabsOf, type PageRequest, type Query } from './pageRequest';

const HOUR_MS = 3_600_000;
const HEIGHT = 40;

const PERIODS = new Map([
	['hour', { bars: 12, barMs: BUCKET_MS }],
	['day', { bars: 24, barMs: HOUR_MS }],
	['week', { bars: 28, barMs: 6 * HOUR_MS }],
]);

const CHARTS: Array<{ label: string; kind: string; counters: Counter[] }> = [
	{ label: 'Done', kind: 'done', counters: ['done'] },
	{ label: 'Duplicates', kind: 'duplicates', counters: ['duplicate'] },
	{ label: 'Failed attempts', kind: 'failures', counters: ['retried', 'dead'] },
];

/** What has happened in these queues together. `query` is the page's own, for the links to other periods. */
export async function chartsOf(
	{ store, field, now }: PageRequest,
	queues: string[],
	query: Query,
): Promise<object> {
	const period = PERIODS.has(field('period')) ? field('period') : 'day';
	const { bars, barMs } = PERIODS.get(period)!;
	const since = now - (now % barMs) - (bars - 1) * barMs;
	const counts = CHARTS.map(() => Array.from({ length: bars }, () => 0));
	for (const queue of queues) {
		for (const { at, name, count } of (await store.history.counters(queue, since)).buckets) {
			const [chart, bar] = [
				CHARTS.findIndex(({ counters }) => counters.includes(name)),
				Math.floor((at - since) / barMs),
			];
			if (chart !== -1 && bar < bars) counts[chart][bar] += count;
		}
	}
	const startOf = (bar: number): string =>
		DateTime.fromMillis(since + bar * barMs, { zone: 'utc', locale: 'en-US' }).toFormat(
			"ccc HH:mm 'UTC'",
		);
	return {
		tabs: tabsOf(query, 'period', period, {
			hour: 'Last hour',
			day: 'Last day',
			week: 'Last week',
		}),
		figures: CHARTS.map(({ label, kind }, chart) => {
			const most = Math.max(...counts[chart], 1);
			return {
				...{ label, kind, box: `0 0 ${bars} ${HEIGHT}`, start: startOf(0) },
				total: countOf(counts[chart].reduce((sum, count) => sum + count)),
				bars: counts[chart].flatMap((count, x) => {
					const height = Math.max((HEIGHT * count) / most, 1);
					return count === 0
						? []
						: { x, y: HEIGHT - height, height, tip: `${countOf(count)} from ${startOf(x)}` };
				}),
			};
		}),
	};
}
