import { parseExpressionAt, type AnyNode } from 'acorn';
import { ancestor } from 'acorn-walk';

/** A place where an expression reads from an item, such as `$json.body.id`. */
export interface FieldRead {
	code: string;
	/** Whether its value goes into the result with no test or fallback on the way. */
	isPart: boolean;
	/** Whether its value goes into the result unless it is empty, as on the left of `??`. */
	isFirstChoice: boolean;
	/** Whether all of its value is used, rather than a field that is picked by more code. */
	isWhole: boolean;
	/** Whether it is a list that is joined into text. */
	isJoined: boolean;
}

const ROOTS = ['$json', '$input', '$node', '$'];
const ITEM_PICKERS = ['first', 'last'];

/** The functions and methods whose result holds what they were given. */
const CONVERSIONS = [
	...['String', 'BigInt', 'Number', 'parseInt', 'encodeURIComponent', 'stringify', 'toJsonString'],
	...['toString', 'toFixed', 'map', 'concat', 'join', 'sort', 'trim', 'toLowerCase', 'toUpperCase'],
	...['hash', 'base64Encode', 'padStart', 'slice', 'substring', 'replace', 'replaceAll'],
];
const CONTAINERS = [
	...['TemplateLiteral', 'ArrayExpression', 'ObjectExpression', 'Property'],
	...['ChainExpression', 'MemberExpression'],
];

export function fieldReadsIn(code: string): FieldRead[] {
	const reads: FieldRead[] = [];
	const tree = parse(code);
	if (!tree) return reads;
	ancestor(tree, {
		Identifier({ name }, _state, ancestors) {
			if (!ROOTS.includes(name)) return;
			const upwards = ancestors.toReversed();
			const depth = upwards.findIndex((_node, at) => !continuesPath(upwards.slice(at)));
			const [{ start, end }, ...around] = upwards.slice(depth);
			reads.push({
				code: code.slice(start, end),
				isPart: around.every(passesValueOn),
				isFirstChoice: around.every(
					(node, at) =>
						passesValueOn(node) ||
						(node.type === 'LogicalExpression' &&
							node.operator !== '&&' &&
							node.left === upwards[depth + at]),
				),
				isWhole: !(around[0]?.type === 'MemberExpression' && around[0].computed),
				isJoined: around.length > 0 && nameOf(around[0]) === 'join',
			});
		},
	});
	return reads;
}

function parse(code: string): AnyNode | undefined {
	try {
		return parseExpressionAt(code, 0, { ecmaVersion: 'latest' });
	} catch {
		// n8n reports the syntax error when it evaluates the code.
		return undefined;
	}
}

function continuesPath([node, parent, grandparent]: Array<AnyNode | undefined>): boolean {
	if (parent?.type === 'CallExpression') return parent.callee === node;
	if (parent?.type !== 'MemberExpression' || parent.object !== node) return false;
	if (parent.computed) return parent.property.type === 'Literal';
	const isCalled = grandparent?.type === 'CallExpression' && grandparent.callee === parent;
	return !isCalled || ITEM_PICKERS.includes(nameOf(parent));
}

function passesValueOn(node: AnyNode): boolean {
	if (node.type === 'BinaryExpression') return node.operator === '+';
	if (node.type === 'CallExpression') return CONVERSIONS.includes(nameOf(node.callee));
	return CONTAINERS.includes(node.type);
}

function nameOf(node: AnyNode): string {
	if (node.type === 'MemberExpression') return nameOf(node.property);
	return node.type === 'Identifier' ? node.name : '';
}
