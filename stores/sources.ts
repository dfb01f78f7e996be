import { readdirSync, readFileSync } from 'node:fs';
import { join, parse } from 'node:path';

export interface Source {
	/** The subfolder that it is in, or '' at the top. */
	family: string;
	name: string;
	/** Files whose names begin with "_" hold what operations share; each other file is one operation. */
	isOperation: boolean;
	text: string;
}

/** The files below a folder, in the order of their paths, which puts shared files first. */
export function readSources(...folder: string[]): Source[] {
	const root = join(...folder);
	return readdirSync(root, { recursive: true, encoding: 'utf8' })
		.filter((path) => parse(path).ext !== '')
		.sort()
		.map((path) => {
			const { dir: family, name } = parse(path);
			const text = readFileSync(join(root, path), 'utf8');
			return { family, name, isOperation: !name.startsWith('_'), text };
		});
}
