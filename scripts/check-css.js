/* Checks style sheets against the grammar of CSS, property by property: node check-css.js FILE... */
/* eslint-env node */
const css = require('css-tree');
const fs = require('fs');

for (const file of process.argv.slice(2)) {
	const complain = (line, message) => {
		console.error(`${file}:${line}: ${message}`);
		process.exitCode = 1;
	};
	const sheet = css.parse(fs.readFileSync(file, 'utf8'),
		{ positions: true, onParseError: error => complain(error.line, error.message) });

	css.walk(sheet, ({ type, property, value, loc }) => {
		if (type !== 'Declaration' || property.startsWith('--'))
			return;
		/* What a variable stands for is known only in the browser. */
		const error = css.generate(value).includes('var(')
			? css.lexer.checkPropertyName(property) : css.lexer.matchProperty(property, value).error;

		if (error)
			complain(loc.start.line, error.message);
	});
}
