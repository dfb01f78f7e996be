const { rm } = require('node:fs/promises');
const { dest, src } = require('gulp');

exports.clean = () => rm('dist', { recursive: true, force: true });

exports.assets = () =>
	src(['icons/*.svg', 'nodes/**/*.node.json', 'stores/**/*.{sql,lua}'], { base: '.' }).pipe(
		dest('dist'),
	);
