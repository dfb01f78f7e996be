import { readdirSync, readFileSync } from 'node:fs';
import { join, parse } from 'node:path';

/** The files of a folder by name without extension, in the order of their names. */
export function readSources(...folder: string[]): Map<string, string> {
	const path = join(...folder);
	return new Map(
		readdirSync(path)
			.sort()
			.map((file) => [parse(file).name, readFileSync(join(path, file), 'utf8')]),
	);
}
