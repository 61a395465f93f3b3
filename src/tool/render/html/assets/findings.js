/* The sections of findings, and the filters above them. */
/* global make, number, count, size, section, data, view, processName, CardList */
/* exported FINDING_TITLES, findingSections */

const FINDING_TITLES = {
	crashes: 'Crashes',
	errors: 'Errors',
	leaks: 'Leaks',
	resources: 'Resources',
	objects: 'Objects',
	peak: 'Peak',
};
const MOST_SUGGESTIONS = 300;

function framesOf(card) {
	const stacks = card.body.filter(item => item.stack !== undefined).map(item => data.stacks[item.stack]);

	return stacks.flatMap(stack => stack.frames).map(frame => data.frames[frame]);
}

/* Each filter gives the names of a card by which it can be found. */
const FILTERS = {
	function: card => framesOf(card).map(frame => frame.function || frame.name),
	file: card => framesOf(card).map(frame => frame.file),
	library: card => framesOf(card).map(frame => frame.library),
	test: card => card.body.flatMap(item => item.tests || []).map(([name]) => name),
	process: card => card.processes.map(processName),
};

class Filter {
	constructor(key, cards) {
		this.key = key;
		this.names = new Map(cards.map(card => [card, [...new Set(FILTERS[key](card))].filter(Boolean)]));
		this.known = new Set([...this.names.values()].flat());

		const suggestions = make('datalist', { id: `known-${key}` });

		this.input = make('input', {
			type: 'search',
			name: key,
			list: suggestions.id,
			autocomplete: 'off',
			placeholder: this.known.size ? 'any' : 'none known',
			onfocus: () => this.suggest(suggestions),
			oninput: () => {
				view.set('filters', { [key]: this.input.value });
				this.suggest(suggestions);
			},
		});
		this.element = make('label', key[0].toUpperCase() + key.slice(1), this.input, suggestions);
	}

	suggest(list) {
		const wanted = this.input.value.trim().toLowerCase();
		const names = [...this.known].filter(name => name.toLowerCase().includes(wanted)).slice(0, MOST_SUGGESTIONS);

		list.replaceChildren(...names.sort().map(value => make('option', { value })));
	}

	/* A whole name matches only itself, so that "Input/3" does not bring "Input/37"; so does a whole pid. */
	test() {
		const wanted = view.get(this.key).trim();
		const part = this.key === 'process' && /^\d+$/.test(wanted) ? `(pid ${wanted})` : wanted.toLowerCase();
		const matches = this.known.has(wanted) ? name => name === wanted : name => name.toLowerCase().includes(part);

		if (this.input.value !== view.get(this.key))
			this.input.value = view.get(this.key);
		this.input.disabled = !wanted && this.known.size === 0;
		return card => !wanted || this.names.get(card).some(matches);
	}
}

function findingSection(name) {
	const list = new CardList(name);
	const lead = name === 'peak' &&
		`What was live at the peak, by the line that allocated it. The budget is ${size(data.max_peak)}.`;

	return { list, element: section(name, FINDING_TITLES[name], lead, ...list.elements) };
}

function findingSections() {
	const parts = Object.keys(FINDING_TITLES).filter(name => data.lists[name].total).map(findingSection);
	const cards = parts.flatMap(part => part.list.cards);
	const filters = Object.keys(FILTERS).map(key => new Filter(key, cards));
	const status = make('p', { id: 'filter-status', role: 'status' });
	const clear = make('button', {
		type: 'button',
		onclick: () => view.set('filters', Object.fromEntries(filters.map(filter => [filter.key, '']))),
	}, 'Clear');

	view.watch(Object.keys(FILTERS), () => {
		const tests = filters.map(filter => filter.test());
		let shown = 0;

		clear.hidden = filters.every(filter => !view.get(filter.key));
		for (const { list, element } of parts) {
			list.filter(card => tests.every(test => test(card)));
			element.hidden = list.shown.length === 0;
			shown += list.shown.length;
		}
		status.textContent = `${clear.hidden ? '' : `${number(shown)} of `}${count(cards.length, 'finding')}`;
	});
	return [
		cards.length > 1 && make('div.panel.filters',
			{ id: 'filters', role: 'search', 'aria-label': 'Filter findings' },
			filters.map(filter => filter.element), make('div.outcome', status, clear)),
		...parts.map(part => part.element),
	];
}
