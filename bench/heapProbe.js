// Loaded into n8n's processes, to report their heap on SIGURG, which others ignore.
process.on('SIGURG', () => {
	globalThis.gc();
	console.log(`heap ${process.memoryUsage().heapUsed} bytes`);
});
