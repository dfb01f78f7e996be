import { CREDENTIAL_EMPTY_VALUE, type INodeProperties } from 'n8n-workflow';

/** Why the credential is needed, and the quickest way to fill it in. */
export const firstFields = (advice: string, example: string): INodeProperties[] => [
	{
		displayName: `These nodes need a database of yours, to remember which events have come and how far each job has got, also through a crash. ${advice}`,
		name: 'purposeNotice',
		type: 'notice',
		default: '',
	},
	{
		displayName: 'Connection String',
		name: 'connectionString',
		type: 'string',
		typeOptions: { password: true },
		default: '',
		placeholder: `e.g. ${example}`,
		hint: 'If your provider gives you one, it stands for Host, Port, Database, User and Password. Otherwise leave it empty.',
	},
];

export const unlessConnectionString = (...fields: INodeProperties[]): INodeProperties[] =>
	fields.map((field) => ({
		...field,
		// The editor is given a stand-in for a saved password, also for an empty one.
		displayOptions: {
			...field.displayOptions,
			show: { connectionString: ['', CREDENTIAL_EMPTY_VALUE] },
		},
	}));

export const hostField: INodeProperties = {
	displayName: 'Host',
	name: 'host',
	type: 'string',
	default: 'localhost',
	required: true,
	description:
		'The name or address at which n8n, and each of its workers, reaches the server. In Docker, localhost is the n8n container itself.',
};

export const passwordField: INodeProperties = {
	displayName: 'Password',
	name: 'password',
	type: 'string',
	typeOptions: { password: true },
	default: '',
};

export const storePasswordField: INodeProperties = {
	...passwordField,
	description: 'Not needed if the Connection String has the password',
};

export const tlsFields: INodeProperties[] = [
	{
		displayName: 'TLS',
		name: 'tls',
		type: 'boolean',
		default: false,
		description: 'Whether to encrypt the connection. A Connection String can ask for that too.',
	},
	{
		displayName: 'CA Certificate',
		name: 'caCertificate',
		type: 'string',
		typeOptions: { rows: 4 },
		default: '',
		placeholder: 'e.g. -----BEGIN CERTIFICATE-----',
		description:
			"The authority that signed the server's certificate, as PEM text. Leave empty for a public one.",
		displayOptions: { show: { tls: [true] } },
	},
	{
		displayName: 'Skip Certificate Check (Insecure)',
		name: 'allowUnauthorizedCerts',
		type: 'boolean',
		default: false,
		description: "Whether to connect even if the server's certificate cannot be verified",
		displayOptions: { show: { tls: [true] } },
	},
];

export const installationField: INodeProperties = {
	displayName: 'Installation',
	name: 'installation',
	type: 'string',
	default: '',
	placeholder: 'Leave empty, unless an error says what to paste',
	description:
		'Leave empty. A store belongs to the n8n that used it first, and refuses copies of that. After you move or restore n8n, an error says what to paste here.',
};
