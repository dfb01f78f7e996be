// Few round trips, yet none long enough to stall Redis or to outlast the time limit.
const MOST_ENTRIES = 2500;
const MOST_CHARACTERS = 4 * 1024 * 1024;

function charactersIn(entry: object): number {
	let characters = 0;
	for (const value of Object.values(entry)) {
		if (typeof value === 'string') characters += value.length;
	}
	return characters;
}

/** Splits a batch into requests, at least one. */
export function* chunks<Entry extends object>(
	entries: Entry[],
	most = MOST_ENTRIES,
): Generator<Entry[]> {
	let chunk: Entry[] = [];
	let characters = 0;
	for (const entry of entries) {
		if (chunk.length === most || characters >= MOST_CHARACTERS) {
			yield chunk;
			chunk = [];
			characters = 0;
		}
		chunk.push(entry);
		characters += charactersIn(entry);
	}
	yield chunk;
}
