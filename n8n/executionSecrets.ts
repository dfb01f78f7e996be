// The secrets that one execution has met, so that they can be kept out of what we store and show.

import type {
	ICredentialDataDecryptedObject,
	ICredentialsHelper,
	IExecuteFunctions,
	INode,
	INodeExecutionData,
	IRunData,
	IRunExecutionData,
	IWorkflowExecuteAdditionalData,
	Workflow,
} from 'n8n-workflow';
import { jsonParse } from 'n8n-workflow';

import { CREDENTIAL_TYPES } from '../core/credentialTypes';
import { scalarsIn } from '../core/keys/canonical';
import { redactorOf, requestSecretsIn, type Redaction } from '../core/redaction/redact';
import { secretsInSettings } from '../core/redaction/secretNames';
import type { HttpRequest } from './requestHelpers';

interface Internals {
	workflow: Workflow;
	runExecutionData: IRunExecutionData;
	additionalData: IWorkflowExecuteAdditionalData;
}

const HEADER_AUTH = 'httpHeaderAuth';

export class ExecutionSecrets {
	/** Those that came with a request or a job. */
	readonly inbound = new Set<string>();
	/** Those that its nodes have got from credentials, or have sent. */
	readonly outbound = new Set<string>();
	private readonly credentialIds = new Set<string | null>();
	private headerAuth?: Promise<void>;
	private readonly watched = new WeakSet<IWorkflowExecuteAdditionalData>();

	constructor(runData: IRunData) {
		for (const [, items] of firstOutputsIn(runData))
			for (const { json } of items) this.noteItem(json);
	}

	/** Notes the secrets of an item's request, and those that were taken out of it while it was stored. */
	noteItem(json: object, redactions: Redaction[] = []): void {
		const own = requestSecretsIn(json).map(([, secret]) => secret);
		const redact = redactorOf(own);
		// A text that merely quotes one of those is no secret itself.
		const others = redactions.map(([, text]) => text).filter((text) => redact(text) === text);
		for (const secret of [...own, ...others]) this.inbound.add(secret);
	}

	/** An expression may have put a token there, such as one that an earlier node got by logging in. */
	noteRequest({ url, headers }: HttpRequest): void {
		for (const secret of secretsInSettings([url?.href, headers])) this.outbound.add(secret);
	}

	get all(): string[] {
		return [...this.inbound, ...this.outbound];
	}

	/** Whether we know what a node's credentials hold. */
	hasSeenCredentialsOf({ credentials = {} }: INode): boolean {
		return Object.values(credentials).every(({ id }) => this.credentialIds.has(id));
	}

	/** From now on, notes the secrets that n8n gives to this execution's nodes. */
	watchCredentials(context: IExecuteFunctions): void {
		const { additionalData } = context as unknown as Internals;
		if (this.watched.has(additionalData)) return;
		this.watched.add(additionalData);
		const real = additionalData.credentialsHelper;
		const note = (type: string, data: ICredentialDataDecryptedObject = {}): void => {
			for (const secret of secretsInCredential(real, type, data)) this.outbound.add(secret);
		};
		const noting: Partial<ICredentialsHelper> = {
			getDecrypted: async (...args) => {
				const data = await real.getDecrypted(...args);
				this.credentialIds.add(args[1].id);
				note(args[2], data);
				return data;
			},
			// These two bring the tokens that a login or a refresh has just got.
			async preAuthentication(...args) {
				const data = await real.preAuthentication(...args);
				note(args[2], data);
				return data;
			},
			async updateCredentialsOauthTokenData(...args) {
				note(args[1], args[2]);
				await real.updateCredentialsOauthTokenData(...args);
			},
		};
		additionalData.credentialsHelper = Object.assign(Object.create(real) as typeof real, noting);
	}

	/** `inbound`, with the header of a Webhook node's Header Auth, which can have any name. */
	async readInbound(context: IExecuteFunctions): Promise<string[]> {
		await (this.headerAuth ??= this.noteHeaderAuth(context));
		return [...this.inbound];
	}

	private async noteHeaderAuth(context: IExecuteFunctions): Promise<void> {
		const { workflow, runExecutionData } = context as unknown as Internals;
		for (const [name, items] of firstOutputsIn(runExecutionData.resultData.runData)) {
			const header = await authHeaderOf(context, workflow.getNode(name));
			for (const { json } of header ? items : []) {
				const value = (json.headers as Record<string, unknown> | undefined)?.[header!];
				if (typeof value === 'string') this.inbound.add(value);
			}
		}
	}
}

/** What the nodes gave that began an execution. */
function firstOutputsIn(runData: IRunData): Array<[name: string, items: INodeExecutionData[]]> {
	return Object.entries(runData)
		.filter(([, tasks]) => tasks.length > 0 && !tasks[0].source?.[0])
		.map(([name, [{ data }]]) => [name, (data?.main ?? []).flatMap((items) => items ?? [])]);
}

/** Asks in the name of our own node. If n8n refuses, the header is still found if it has a usual name. */
async function authHeaderOf(
	context: IExecuteFunctions,
	webhook: INode | null,
): Promise<string | undefined> {
	const credential = webhook?.credentials?.[HEADER_AUTH];
	if (!credential) return undefined;
	const { additionalData } = context as unknown as Internals;
	try {
		const { name } = await additionalData.credentialsHelper.getDecrypted(
			...[additionalData, credential, HEADER_AUTH],
			...[context.getMode(), context.getExecuteData()],
		);
		return typeof name === 'string' ? name.toLowerCase() : undefined;
	} catch {
		return undefined;
	}
}

function secretsInCredential(
	helper: ICredentialsHelper,
	type: string,
	data: ICredentialDataDecryptedObject,
): string[] {
	// A store's password reaches no API and no error. Masking one such as "postgres" would only show what it is.
	if (Object.values(CREDENTIAL_TYPES).includes(type)) return [];
	const properties = helper.getCredentialsProperties(type);
	const secrets = Object.entries(data).flatMap(([name, value]) => {
		const { type: kind, typeOptions } = properties.find((each) => each.name === name) ?? {};
		if (kind === 'options') return [];
		if (typeof value !== 'string') return secretsInSettings(value, name);
		if (kind === 'json') return scalarsIn(jsonParse(value, { fallbackValue: {} })).map(String);
		return typeOptions?.password ? [value] : secretsInSettings(value, name);
	});
	const { user, username = user, password } = data;
	const hasLogin = typeof username === 'string' && typeof password === 'string';
	return hasLogin
		? [...secrets, Buffer.from(`${username}:${password}`).toString('base64')]
		: secrets;
}

const known = new WeakMap<IRunExecutionData, ExecutionSecrets>();

export function secretsOf(context: IExecuteFunctions): ExecutionSecrets {
	return secretsBehind((context as unknown as Internals).runExecutionData);
}

/** A sub-workflow gets its caller's tokens, and hands its errors back. */
export function shareSecrets(caller: IExecuteFunctions, subWorkflow: IExecuteFunctions): void {
	known.set((subWorkflow as unknown as Internals).runExecutionData, secretsOf(caller));
}

/** For an execution that was read from n8n's database, they are only those of its request. */
export function secretsBehind(data: IRunExecutionData): ExecutionSecrets {
	if (!known.has(data)) known.set(data, new ExecutionSecrets(data.resultData.runData));
	return known.get(data)!;
}

/** The secrets of the request or the job that began this execution. */
export async function inboundSecretsOf(context: IExecuteFunctions): Promise<string[]> {
	return await secretsOf(context).readInbound(context);
}
