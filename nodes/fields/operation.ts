import type {
	ExpressionString,
	IExecuteFunctions,
	INodeProperties,
	INodePropertyOptions,
} from 'n8n-workflow';

import { Settings } from '../../n8n/settings';
import { failClosed, type Outputs, type Plan } from '../../runtime/node/nodeRun';
import { optionsField } from './options';

/** One entry of a node's Operation list, with its fields and its work. */
export interface Operation {
	option: INodePropertyOptions & { value: string };
	/** The labels of its outputs, if it has several. */
	outputs?: string[];
	/** They are shown only while it is chosen. */
	fields: INodeProperties[];
	execute: Plan['work'];
	afterwards?: Plan['afterwards'];
}

export function optionsOf(operation: string, options: INodeProperties[]): INodeProperties {
	return optionsField(options, { operation: [operation] });
}

/** The Operation parameter, with the first as its default. */
export function operationField(operations: Operation[]): INodeProperties {
	return {
		displayName: 'Operation',
		name: 'operation',
		type: 'options',
		noDataExpression: true,
		options: operations.map(({ option }) => option),
		default: operations[0].option.value,
	};
}

/** The fields of each operation, shown while `parameter` has its value. */
export function fieldsOf(operations: Operation[], parameter = 'operation'): INodeProperties[] {
	return operations.flatMap(({ option, fields }) =>
		fields.map(({ displayOptions, ...field }) => ({
			...field,
			displayOptions: {
				...displayOptions,
				show: { [parameter]: [option.value], ...displayOptions?.show },
			},
		})),
	);
}

function chosen(settings: Settings, parameter: string, operations: Operation[]): Operation {
	const values = operations.map(({ option }) => option.value);
	return operations[values.indexOf(settings.choice(parameter, values, values[0]))];
}

/** One operation in place of several that are easy to mix up. Its first field sets them side by side. */
export function oneOf(
	option: Operation['option'],
	field: Pick<INodeProperties, 'displayName' | 'name'>,
	choices: Array<[Operation, name: string, description: string]>,
): Operation {
	const operations = choices.map(([operation, name, description]) => ({
		...operation,
		option: { name, value: operation.option.value, description },
	}));
	return {
		option,
		fields: [{ ...operationField(operations), ...field }, ...fieldsOf(operations, field.name)],
		execute: async (run) => await chosen(run.settings, field.name, operations).execute(run),
	};
}

/** Expression code that looks up something about the chosen operation. */
function lookup(operations: Operation[], pick: (operation: Operation) => unknown): string {
	const table = Object.fromEntries(operations.map((each) => [each.option.value, pick(each)]));
	return `(${JSON.stringify(table)})[$parameter.operation]`;
}

export function subtitleOf(operations: Operation[]): ExpressionString {
	return `={{ ${lookup(operations, ({ option }) => option.name)} }}`;
}

/** An expression for the outputs with these labels, "Duplicate" as the user renamed it. */
export function labelledOutputs(labelsCode: string): ExpressionString {
	const renamed = `label === 'Duplicate' && ($parameter.options?.duplicateName ?? '').trim() || label`;
	return `={{ ${labelsCode}.map((label) => ({ type: 'main', displayName: ${renamed} })) }}`;
}

export function outputsOf(operations: Operation[]): ExpressionString {
	return labelledOutputs(`(${lookup(operations, ({ outputs }) => outputs)} ?? [''])`);
}

export async function executeOperation(
	context: IExecuteFunctions,
	operations: Operation[],
	onDetour?: Plan['onDetour'],
): Promise<Outputs | null> {
	return await failClosed(context, () => {
		const { outputs, execute, afterwards } = chosen(Settings.of(context), 'operation', operations);
		return { outputCount: outputs?.length ?? 1, work: execute, afterwards, onDetour };
	});
}
