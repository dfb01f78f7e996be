import { digestOf, foldName } from '../ids';

/** A set of keys that are compared with each other. */
export interface Scope {
	/** What users see. Typed as a scope name in any workflow, it names the same scope. */
	name: string;
	id: string;
}

/** Claims, locks and their editor twins never meet, whatever their scopes are called. */
export type Realm = 'claims' | 'locks' | 'test claims' | 'test locks';

export function toScope(name: string, realm: Realm): Scope {
	const folded = foldName(name);
	return { name: folded, id: digestOf(realm, folded) };
}

/** A key to hand the provider: the same on every attempt, and shaped as a UUID, which all accept. */
export function providerKey(scope: Scope, digest: string): string {
	return digestOf(scope.id, digest).replace(
		/^(.{8})(.{4}).(.{3}).(.{3})(.{12})$/,
		'$1-$2-4$3-8$4-$5',
	);
}
