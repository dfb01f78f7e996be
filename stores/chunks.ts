// Large enough for few round trips, and small enough not to stall Redis or pass the time limit.
const MOST_ENTRIES = 2500;
const MOST_CHARACTERS = 4 * 1024 * 1024;

/** Splits a batch into requests, at least one. */
export function* chunks<Entry>(
	entries: Entry[],
	charactersIn: (entry: Entry) => number = () => 0,
): Generator<Entry[]> {
	let chunk: Entry[] = [];
	let characters = 0;
	for (const entry of entries) {
		if (chunk.length === MOST_ENTRIES || characters >= MOST_CHARACTERS) {
			yield chunk;
			chunk = [];
			characters = 0;
		}
		chunk.push(entry);
		characters += charactersIn(entry);
	}
	yield chunk;
}
