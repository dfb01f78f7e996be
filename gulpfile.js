const { rm } = require('node:fs/promises');
const { dest, src } = require('gulp');

exports.clean = () => rm('dist', { recursive: true, force: true });

exports.assets = () =>
	src(['icons/*.svg', 'nodes/**/*.{json,mustache,css}', 'stores/**/*.{sql,lua}'], {
		base: '.',
	}).pipe(dest('dist'));
