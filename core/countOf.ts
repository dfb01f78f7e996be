/** A count as people read it, such as 50,000. */
export function countOf(count: number): string {
	return count.toLocaleString('en-US');
}
