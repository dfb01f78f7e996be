/** `Map.groupBy`, which Node.js 20 lacks. */
export function groupBy<Item, Name>(
	items: Iterable<Item>,
	nameOf: (item: Item) => Name,
): Map<Name, Item[]> {
	const groups = new Map<Name, Item[]>();
	for (const item of items) {
		const name = nameOf(item);
		const group = groups.get(name);
		if (group) group.push(item);
		else groups.set(name, [item]);
	}
	return groups;
}
