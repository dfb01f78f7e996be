// Installs the dependencies if they are missing or older than the lockfile. Needs none itself.
const { execSync } = require('node:child_process');
const { statSync } = require('node:fs');
const { join } = require('node:path');

const root = join(__dirname, '..');
const changedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
	console.error('Installing dependencies');
	execSync('npm ci --ignore-scripts --no-audit --no-fund --loglevel=error', {
		cwd: root,
		stdio: 'inherit',
	});
}
