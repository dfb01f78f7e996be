// Shows the node's address at the intake server. Of all that a node can put into its form, only the
// notice of a resource mapper without fields is text that comes from the server and can be copied.

import escapeHtml from 'escape-html';
import type { ILoadOptionsFunctions, INodeProperties, ResourceMapperFields } from 'n8n-workflow';

import { KEY_VARIABLE, keyDigestOf, keyIn, seenLately } from '../../core/intake/intakeServer';
import { asProblem } from '../../core/problem';
import { webhookAddressOf } from '../../n8n/webhookAddress';
import { storeOf } from '../../runtime/node/openStore';
import type { StoreName } from '../../stores/credentials';

export const INTAKE_ADDRESS = 'intakeAddress';

const field: INodeProperties = {
	displayName: 'Intake Server',
	name: INTAKE_ADDRESS,
	type: 'resourceMapper',
	noDataExpression: true,
	// All that the editor writes on showing it, or opening the node would count as an edit.
	default: {
		mappingMode: 'defineBelow',
		value: {},
		matchingColumns: [],
		schema: [],
		attemptToConvertTypes: false,
		convertFieldsToString: false,
		// The editor sends a method only the parameters, and an empty Path stands for this.
		webhookId: '={{ $webhookId }}',
	},
	typeOptions: {
		loadOptionsDependsOn: ['path', 'store'],
		resourceMapper: {
			resourceMapperMethod: 'describeIntake',
			mode: 'map',
			supportAutoMap: false,
			fieldWords: { singular: 'intake server', plural: 'intake servers' },
		},
	},
};

/** None without a key, so that the many who have no server do not ask their store at each look. */
export const intakeAddressFields = process.env[KEY_VARIABLE] ? [field] : [];

export async function describeIntake(this: ILoadOptionsFunctions): Promise<ResourceMapperFields> {
	const notice = await noticeFor(this).catch((error: unknown) =>
		// Until it has a credential, a node has nothing to ask.
		this.getNode().credentials
			? escapeHtml(`No intake server can be looked for. ${asProblem(error).withRemedy}`)
			: undefined,
	);
	return { fields: [], emptyFieldsNotice: notice };
}

async function noticeFor(context: ILoadOptionsFunctions): Promise<string | undefined> {
	const parameters = context.getCurrentNodeParameters() as {
		store: StoreName;
		path?: string;
		[INTAKE_ADDRESS]?: { webhookId?: string };
	};
	const keyDigest = keyDigestOf(keyIn(process.env) ?? '');
	const store = await storeOf(context, parameters.store);
	const [known, now] = await Promise.all([store.intakeServers.list(), store.claims.now()]);
	if (known.length === 0) return undefined;
	const running = seenLately(known, now);
	if (running.length === 0)
		return 'No intake server is running. Requests to its address are not answered.';
	const usable = running.filter((server) => server.keyDigest === keyDigest);
	if (usable.length === 0)
		return `The intake server refuses all requests, because its ${KEY_VARIABLE} is not the one that n8n has.`;

	const webhookId = parameters[INTAKE_ADDRESS]?.webhookId ?? '…';
	const { path } = webhookAddressOf(context, parameters.path ?? '', webhookId);
	const urls = usable.flatMap(({ url }) => (url ? `<code>${escapeHtml(url + path)}</code>` : []));
	return urls.length > 0
		? `An intake server is running, which takes bursts and goes on while n8n is down. Publish, and give the sender this in place of the Production URL:<br>${urls.join('<br>')}`
		: `An intake server is running. Publish, and have your proxy send it the requests for <code>${escapeHtml(path)}</code>.`;
}
