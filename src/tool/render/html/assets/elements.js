/* Building blocks of the page. Whatever comes from the traced program enters it as a text node, never as markup. */
/* exported make, makeSvg, number, count, size, duration, percent, section, table, inPortions, bar */

function fill(element, attributes, children) {
	for (const [name, value] of Object.entries(attributes)) {
		if (name.startsWith('on'))
			element.addEventListener(name.slice(2), value);
		else if (value !== false && value !== undefined)
			element.setAttribute(name, value);
	}
	element.append(...children.flat().filter(child => child || child === 0));
	return element;
}

/* make('p.note', { id: 'x' }, 'text', child): the attributes may be left out, and so may any child. */
function make(selector, ...rest) {
	const [tag, ...classes] = selector.split('.');
	const attributes = rest[0] && rest[0].constructor === Object ? rest.shift() : {};

	return fill(document.createElement(tag), { class: classes.join(' ') || false, ...attributes }, rest);
}

function makeSvg(tag, attributes, ...children) {
	return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

const numberFormat = new Intl.NumberFormat('en-US');

function number(value) {
	return numberFormat.format(value);
}

function count(value, noun) {
	const plural = noun.endsWith('s') ? 'es' : 's';

	return `${number(value)} ${noun}${value === 1 ? '' : plural}`;
}

function size(bytes) {
	const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];
	let unit = 0;

	for (; bytes >= 1023.95; unit++)
		bytes /= 1024;
	return `${bytes.toFixed(unit ? 1 : 0)} ${units[unit]}`;
}

function duration(nanoseconds) {
	const units = [[3.6e12, 'h'], [6e10, 'min'], [1e9, 's'], [1e6, 'ms'], [1e3, 'µs']];
	const [scale, unit] = units.find(([least]) => nanoseconds >= least) || [1, 'ns'];

	return `${Number((nanoseconds / scale).toPrecision(3))} ${unit}`;
}

function percent(part, whole) {
	return `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;
}

function bar(part, whole) {
	const filled = make('span');

	filled.style.width = percent(part, whole);
	return make('span.bar', { 'aria-hidden': 'true' }, filled);
}

function section(id, title, lead, ...children) {
	return make('section', { id, 'aria-labelledby': `${id}-title` },
		make('h2', { id: `${id}-title` }, title), lead && make('p.lead', lead), ...children);
}

/* Draws items into `parent` a portion at a time, and returns the button that asks for the next. */
function inPortions(parent, items, draw, portion) {
	const button = make('button.more', { type: 'button', onclick: () => add(5 * portion) });
	let shown = 0;

	function add(wanted) {
		parent.append(...items.slice(shown, shown + wanted).map((item, index) => draw(item, shown + index)));
		shown = Math.min(shown + wanted, items.length);
		button.textContent = `Show more (${number(items.length - shown)} left)`;
		button.hidden = shown === items.length;
	}

	add(portion);
	return button;
}

/* A column is [heading, the cell of a row, its class]; without a class, it holds figures. */
function table(columns, rows) {
	const body = make('tbody');
	const drawRow = row => make('tr', columns.map(([, cell, style = 'figure']) => make(`td.${style}`, cell(row))));
	const headings = columns.map(([title, , style = 'figure']) => make(`th.${style}`, { scope: 'col' }, title));

	return [
		make('div.panel.scrolls', { tabindex: 0 }, make('table', make('thead', make('tr', headings)), body)),
		inPortions(body, rows, drawRow, 25),
	];
}
