import js from '@eslint/js';
import { n8nCommunityNodesPlugin } from '@n8n/eslint-plugin-community-nodes';
import tseslint from 'typescript-eslint';

const n8n = n8nCommunityNodesPlugin.configs.recommendedWithoutN8nCloudSupport;

/** Members of n8n's objects that are no part of its interface for nodes. */
const INTERNALS =
	'/^(additionalData|nodeTypes|connectionsBy.*|(runE|e)xecutionData|resultData|startData|contextData|nodeExecutionStack|waitingExecution.*|connectionInputData|getExecuteData)$/';

export default tseslint.config(
	{ ignores: ['dist'] },
	{ files: ['**/*.{js,mjs,ts}'], extends: [js.configs.recommended] },
	{
		files: ['**/*.js'],
		languageOptions: {
			sourceType: 'commonjs',
			globals: { __dirname: 'readonly', console: 'readonly', process: 'readonly' },
		},
	},
	{
		files: ['**/*.ts'],
		extends: [tseslint.configs.recommendedTypeChecked],
		languageOptions: { parserOptions: { project: 'tsconfig.all.json' } },
	},
	{
		files: ['{admin,core,credentials,intake,n8n,nodes,runtime,stores}/**/*.ts'],
		rules: {
			'@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
		},
	},
	{
		files: ['{admin,credentials,nodes,runtime}/**/*.ts'],
		rules: {
			'no-restricted-syntax': [
				'error',
				...[
					`MemberExpression[property.name=${INTERNALS}]`,
					`MemberExpression[property.value=${INTERNALS}]`,
					"TSAsExpression TSPropertySignature[key.name='workflow']",
					`ObjectPattern > Property[key.name=${INTERNALS}]`,
					"MemberExpression[property.name='stack']:matches([object.name='due'], [object.property.name='due'])",
					'ImportSpecifier[imported.name=/^(Workflow|IRunExecutionData|IExecuteData|IWorkflowExecuteAdditionalData|createRequire|requireFromN8n)$/]',
					'Literal[value=/^(n8n-core|n8n\\u002F|@n8n\\u002F(?!n8n-nodes))/]',
				].map((selector) => ({ selector, message: "Only n8n/ may use n8n's internals." })),
			],
		},
	},
	{
		// Tests and scripts handle n8n's untyped JSON.
		files: ['{bench,test,scripts}/**/*.ts'],
		rules: Object.fromEntries(
			[
				'explicit-any',
				'unsafe-argument',
				'unsafe-assignment',
				'unsafe-call',
				'unsafe-member-access',
				'unsafe-return',
			].map((rule) => [`@typescript-eslint/no-${rule}`, 'off']),
		),
	},
	{ files: ['package.json'], languageOptions: { parser: tseslint.parser } },
	{
		files: ['{admin,credentials,n8n,nodes,runtime}/**/*.ts', 'package.json'],
		plugins: n8n.plugins,
		rules: {
			...n8n.rules,
			// For verified packages, which may have neither drivers nor a build on install from git.
			'@n8n/community-nodes/no-runtime-dependencies': 'off',
			'@n8n/community-nodes/no-forbidden-lifecycle-scripts': 'off',
			// An install from git fetches n8n-workflow for its types, and npm 10 would compile its addon isolated-vm,
			// which fails below Node.js 24. Nothing here loads the addon, so a small package stands in for it.
			'@n8n/community-nodes/no-overrides-field': 'off',
			// A tool cannot branch, and an agent is no place for a guard.
			'@n8n/community-nodes/node-usable-as-tool': 'off',
			// Errors become NodeOperationErrors in one place, runtime/node/nodeRun.ts.
			'@n8n/community-nodes/require-node-api-error': 'off',
			// It cannot follow `testedBy` through a shared constant. An end-to-end test presses the button.
			'@n8n/community-nodes/credential-test-required': 'off',
			// The dashboard's webhook is not registered with any outside service.
			'@n8n/community-nodes/webhook-lifecycle-complete': 'off',
			// The project has no mailbox.
			'@n8n/community-nodes/valid-author': 'off',
		},
	},
);
