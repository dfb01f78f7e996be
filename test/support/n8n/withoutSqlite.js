const { isMainThread } = require('node:worker_threads');

// The AI Agent node loads sqlite3 for its SQL agent. n8n is installed without compiling that, and no test uses it.
if (isMainThread) {
	const id = require.resolve('sqlite3', { paths: [process.argv[1]] });
	require.cache[id] = { id, filename: id, loaded: true, exports: {} };
}
