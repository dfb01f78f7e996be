// The context in which a node makes one call: n8n's own, with the requests watched and perhaps only one item.

import {
	NodeConnectionTypes,
	type IExecuteFunctions,
	type IGetNodeParameterOptions,
	type Workflow,
} from 'n8n-workflow';

import { secretsOf } from './executionSecrets';
import { paginationOf } from './pagination';
import { watchRequests, type RequestHandler } from './requestHelpers';

export interface CallSetup {
	/** The one item that the node is to see. Expressions still see all, and that item's own index. */
	index?: number;
	/** Parameters that the node reads once, from the first item, for all items. */
	sharedParameters?: readonly string[];
	/** Values in place of those that the user set. */
	parameters?: Record<string, unknown>;
	/** What `$idempotencyKey` gives in expressions, by the index among the items that the node sees. */
	keyOf: (index: number) => string;
	onRequest: RequestHandler;
	/** Has the node throw its error, whatever its On Error says. */
	throws?: boolean;
	/** Told the index of each item for which the node reads a parameter. */
	onItem?: (index: number) => void;
	/** Told the error if the node cannot get the first credential that it asks for. */
	onNoCredential?: (error: unknown) => void;
	/** Told each credential that the node gets. */
	onCredential?: (credential: object) => void;
}

interface Internals {
	workflow: Workflow;
	_getNodeParameter(
		name: string,
		index: number,
		fallback: unknown,
		options?: IGetNodeParameterOptions,
	): unknown;
}

type Evaluate = (...args: unknown[]) => unknown;

/** The methods that evaluate an expression, and where their item index is among the arguments. */
const EVALUATORS = { getParameterValue: 3, resolveSimpleParameterValue: 4 };
/** From there to the variables that n8n adds, such as `$execution`. */
const TO_VARIABLES = 4;

function derive<Base extends object>(base: Base, members: object): Base {
	return Object.create(base, Object.getOwnPropertyDescriptors(members)) as Base;
}

/** Parameters, credentials and declarative nodes all evaluate their expressions through the workflow. */
function workflowFor(workflow: Workflow, { index, keyOf }: CallSetup): Workflow {
	const real = workflow.expression as unknown as Record<string, Evaluate>;
	const evaluators: Record<string, Evaluate> = {};
	for (const [name, at] of Object.entries(EVALUATORS)) {
		evaluators[name] = (...args) => {
			const key = keyOf(index === undefined ? Number(args[at] ?? 0) : 0);
			args[at] = index ?? args[at];
			args[at + TO_VARIABLES] = { ...(args[at + TO_VARIABLES] as object), $idempotencyKey: key };
			return real[name](...args);
		};
	}
	return derive(workflow, {
		expression: derive(real, evaluators),
		// It assigns to `this`.
		overrideStaticData: workflow.overrideStaticData?.bind(workflow),
	});
}

export function callContextOf(whole: IExecuteFunctions, setup: CallSetup): IExecuteFunctions {
	const { index, sharedParameters, parameters = {}, onItem } = setup;
	let { onNoCredential } = setup;
	const context = derive(whole as IExecuteFunctions & Internals, {
		workflow: workflowFor((whole as unknown as Internals).workflow, setup),
		getNodeParameter(
			name: string,
			item: number,
			fallback: unknown,
			options?: IGetNodeParameterOptions,
		) {
			onItem?.(item);
			if (Object.hasOwn(parameters, name)) return parameters[name];
			if (sharedParameters?.includes(name))
				return whole.getNodeParameter(name, 0, fallback, options);
			return context._getNodeParameter(name, item, fallback, options);
		},
		async getCredentials(
			...args: Parameters<IExecuteFunctions['getCredentials']>
		): Promise<object> {
			const tell = onNoCredential;
			onNoCredential = undefined;
			const credential = await whole.getCredentials.apply(this, args).catch((error: unknown) => {
				tell?.(error);
				throw error;
			});
			setup.onCredential?.(credential);
			return credential;
		},
		// Sub-nodes are set up once for all items, apart from an output parser.
		getInputConnectionData: async (type: never, item: number, ...rest: []) =>
			await whole.getInputConnectionData(
				type,
				type === NodeConnectionTypes.AiOutputParser ? (index ?? item) : item,
				...rest,
			),
		...(setup.throws && { continueOnFail: () => false }),
		...(index !== undefined && {
			inputData: { main: [[whole.getInputData()[index]]] },
			getWorkflowDataProxy: () => whole.getWorkflowDataProxy(index),
		}),
	});
	const helpers = watchRequests(context, whole.helpers, async (request) => {
		secretsOf(whole).noteRequest(request);
		return await setup.onRequest(request);
	});
	if (index !== undefined) {
		const real = whole.helpers;
		helpers.assertBinaryData = (_item, name) => real.assertBinaryData(index, name);
		helpers.getBinaryDataBuffer = async (_item, name) =>
			await real.getBinaryDataBuffer(index, name);
	}
	const paginate = whole.helpers.requestWithAuthenticationPaginated.bind(context);
	helpers.requestWithAuthenticationPaginated = paginationOf(context, paginate, index);
	context.helpers = helpers;
	return context;
}
