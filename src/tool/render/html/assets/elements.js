/* Building blocks of the page. Whatever comes from the traced program enters it as a text node, never as markup. */
/* exported make, makeSvg, number, count, size, duration, percent, section, table, Portions, disclosure, bar */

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
	if (!nanoseconds)
		return '0 s';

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

/* A <details> whose body is drawn when it is first opened, by the reader or by its reveal(). */
function disclosure(selector, summary, isOpen, drawBody) {
	const element = make(selector, { ontoggle: () => element.open && element.reveal() }, make('summary', summary));

	element.reveal = () => {
		element.open = true;
		if (element.childElementCount === 1)
			element.append(drawBody());
	};
	if (isOpen)
		element.reveal();
	return element;
}

/* Draws items into `parent` a portion at a time. Its footer says how many there are, and asks for more. */
class Portions {
	constructor(parent, draw, portion) {
		Object.assign(this, { parent, draw, portion });
		this.note = make('span');
		this.footer = make('p.more', this.note,
			make('button', { type: 'button', onclick: () => this.extendTo(5 * this.shown) }, 'Show more'));
	}

	show(items) {
		this.items = items;
		this.shown = 0;
		this.parent.replaceChildren();
		this.extendTo(this.portion);
	}

	extendTo(wanted) {
		for (; this.shown < Math.min(wanted, this.items.length); this.shown++)
			this.parent.append(this.draw(this.items[this.shown], this.shown));
		this.footer.hidden = this.shown === this.items.length;
		this.note.textContent = this.footer.hidden ? ''
			: `Showing ${number(this.shown)} of ${number(this.items.length)}.`;
	}
}

/* A column is [heading, the cell of a row, its class]; without a class, it holds figures. */
function table(columns, rows, portion = 25) {
	const body = make('tbody');
	const drawRow = row => make('tr', columns.map(([title, cell, style = 'figure']) =>
		make(`td.${style}`, { 'data-title': title }, cell(row))));
	const headings = columns.map(([title, , style = 'figure']) => make(`th.${style}`, { scope: 'col' }, title));
	const portions = new Portions(body, drawRow, portion);

	portions.show(rows);
	return [make('div.panel.scrolls', { tabindex: 0 }, make('table', make('thead', make('tr', headings)), body)),
		portions.footer];
}
