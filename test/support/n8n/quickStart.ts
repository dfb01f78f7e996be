import { PASSWORD } from '../servers';
import type { ClusterOptions } from './cluster';

/** The parts of n8n 2.41 that no test uses. */
const UNUSED_MODULES = [
	'agents',
	'breaking-changes',
	'chat-hub',
	'dynamic-credentials',
	'external-secrets',
	'favorites',
	'insights',
	'instance-ai',
	'instance-registry',
	'instance-version-history',
	'ldap',
	'log-streaming',
	'mcp',
	'mcp-registry',
	'n8n-packages',
	'oauth-jwe',
	'oauth-server',
	'otel',
	'provisioning',
	'quick-connect',
	'source-control',
	'sso-oidc',
	'sso-saml',
	'token-exchange',
	'workflow-builder',
	'workflow-reviews',
];

/** Halves the time that n8n takes to start, for tests that kill and restart it. Code nodes do not run. */
export const QUICK_START: ClusterOptions = {
	nodeOptions: ['--min-semi-space-size=64'],
	env: {
		N8N_DISABLED_MODULES: UNUSED_MODULES.join(),
		N8N_RUNNERS_MODE: 'external',
		N8N_RUNNERS_AUTH_TOKEN: PASSWORD,
		N8N_EXPRESSION_ENGINE_COMPILE_CACHE: 'true',
	},
};
