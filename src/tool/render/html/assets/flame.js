/* The flame graph, callers on top. However large the tree, only its widest boxes become elements. */
/* global make, size, percent, section, count */
/* exported flameSection */

const ROW_HEIGHT = 22;
const NARROWEST_BOX = 3;
const MOST_BOXES = 2000;
const HUES = 6;

/* A tree comes as label, total and depth for each node, in preorder: so a node's descendants follow it. */
class FlameTree {
	constructor(fields) {
		this.fields = fields;
		this.length = fields.length / 3;
		this.parents = new Int32Array(this.length).fill(-1);
		this.ends = new Int32Array(this.length).fill(this.length);
		for (let node = 1; node < this.length; node++) {
			let above = node - 1;

			for (; this.depth(above) >= this.depth(node); above = this.parents[above])
				this.ends[above] = node;
			this.parents[node] = above;
		}
	}

	label(node) {
		return this.fields[3 * node];
	}

	total(node) {
		return this.fields[3 * node + 1];
	}

	depth(node) {
		return this.fields[3 * node + 2];
	}

	children(node) {
		const children = [];

		for (let child = node + 1; child < this.ends[node]; child = this.ends[child])
			children.push(child);
		return children;
	}

	holds(node, other) {
		return other >= node && other < this.ends[node];
	}

	/* A node and those below it that have at least `least`, largest first; so each comes after its caller. */
	largestFrom(top, least) {
		const found = [];

		for (let node = top; node < this.ends[top]; node = this.total(node) >= least ? node + 1 : this.ends[node]) {
			if (this.total(node) >= least)
				found.push(node);
		}
		return found.sort((left, right) =>
			this.total(right) - this.total(left) || this.depth(left) - this.depth(right));
	}

	/* The outermost nodes with one of these labels, largest first; so recursion counts once. */
	find(labels) {
		const found = [];

		for (let node = 1; node < this.length; node = labels.has(this.label(node)) ? this.ends[node] : node + 1) {
			if (labels.has(this.label(node)))
				found.push(node);
		}
		return found.sort((left, right) => this.total(right) - this.total(left));
	}
}

function hueOf(name) {
	let hash = 0;

	for (const character of name)
		hash = (hash * 31 + character.codePointAt(0)) % 65521;
	return hash % HUES;
}

class Flame {
	constructor({ labels, measures }, first) {
		this.labels = labels;
		this.matching = new Set();
		this.graph = make('div.flame', {
			role: 'tree',
			tabindex: 0,
			'aria-label': 'Flame graph',
			onkeydown: event => this.onKey(event),
			onclick: event => this.withNode(event, node => this.zoom(node)),
			onmouseover: event => this.withNode(event, node => this.describe(node)),
			onmouseleave: () => this.describe(this.selected),
		});
		this.status = make('p.status', { id: 'flame-status' });
		this.rest = make('p.facts.rest', { id: 'flame-rest' });
		this.matches = make('span.matches', { id: 'flame-matches', role: 'status' });
		this.search = make('input', {
			type: 'search',
			placeholder: 'Search functions and files',
			'aria-label': 'Search the flame graph',
			oninput: () => this.findMatches(),
			onkeydown: event => event.key === 'Enter' && this.zoomToNextMatch(),
		});
		this.buttons = new Map(measures.map(measure => [measure, this.measureButton(measure)]));
		this.reset = make('button', { type: 'button', onclick: () => this.zoom(0) }, 'Reset zoom');
		this.show(first);
		window.addEventListener('resize', () => this.draw());
	}

	measureButton(measure) {
		const { name, title, nodes } = measure;

		return make('button', { type: 'button', 'data-measure': name, title, onclick: () => this.show(measure) },
			name[0].toUpperCase() + name.slice(1), make('small', size(nodes[1])));
	}

	withNode(event, action) {
		if (event.target.dataset.node)
			action(Number(event.target.dataset.node));
	}

	show(measure) {
		this.measure = measure;
		this.tree = new FlameTree(measure.nodes);
		this.focus = this.selected = 0;
		this.buttons.forEach((button, own) => button.setAttribute('aria-pressed', own === measure));
		this.findMatches();
	}

	findMatches() {
		const wanted = this.search.value.trim().toLowerCase();
		const matches = ([name, place]) => name.toLowerCase().includes(wanted) || place.toLowerCase().includes(wanted);

		this.matching = new Set(wanted ? [...this.labels.keys()].filter(label => matches(this.labels[label])) : []);
		this.found = this.tree.find(this.matching);
		this.nextMatch = 0;

		const bytes = this.found.reduce((sum, node) => sum + this.tree.total(node), 0);

		this.matches.textContent = wanted &&
			`${size(bytes)} (${percent(bytes, this.tree.total(0))}) in ${count(this.found.length, 'place')}`;
		this.graph.classList.toggle('searching', wanted !== '');
		this.draw();
	}

	zoomToNextMatch() {
		if (this.found.length)
			this.zoom(this.found[this.nextMatch++ % this.found.length]);
	}

	zoom(node) {
		this.focus = this.selected = node;
		this.draw();
	}

	select(node) {
		if (node === undefined || node < 0)
			return;
		this.selected = node;
		if (!this.tree.holds(this.focus, node) && !this.tree.holds(node, this.focus))
			this.focus = node;
		this.draw();
		this.graph.querySelector('.selected').scrollIntoView({ block: 'nearest' });
	}

	onKey(event) {
		const { tree, selected } = this;
		const siblings = selected ? tree.children(tree.parents[selected]) : [];
		const below = tree.children(selected);
		const actions = {
			ArrowUp: () => this.select(tree.parents[selected]),
			ArrowDown: () => this.select(below.find(child => tree.holds(child, this.focus)) || below[0]),
			ArrowLeft: () => this.select(siblings[siblings.indexOf(selected) - 1]),
			ArrowRight: () => this.select(siblings[siblings.indexOf(selected) + 1]),
			Enter: () => this.zoom(selected),
			Escape: () => this.zoom(0),
			'/': () => this.search.focus(),
		};

		if (actions[event.key] && !event.altKey && !event.ctrlKey && !event.metaKey) {
			event.preventDefault();
			actions[event.key]();
		}
	}

	labelOf(node) {
		return node ? this.labels[this.tree.label(node)] : [`All bytes ${this.measure.title}`, '', true];
	}

	describe(node) {
		const [name, place] = this.labelOf(node);
		const total = this.tree.total(node);

		this.status.replaceChildren(make('strong', `${size(total)} (${percent(total, this.tree.total(0))})`), ' ',
			make('span.function', name), ' ', make('span.place', place));
	}

	box(node, left, width) {
		const [name, , isSystem] = this.labelOf(node);
		const box = make(`div.box.${isSystem ? 'cool' : 'warm'}-${hueOf(name)}`, {
			id: `flame-${node}`,
			role: 'treeitem',
			'data-node': node,
			'aria-level': this.tree.depth(node) + 1,
			'aria-label': `${name}, ${size(this.tree.total(node))}`,
			'aria-selected': String(node === this.selected),
		}, width > 0.02 && name);

		box.classList.toggle('root', node === 0);
		box.classList.toggle('selected', node === this.selected);
		box.classList.toggle('match', node > 0 && this.matching.has(this.tree.label(node)));
		Object.assign(box.style,
			{ left: `${100 * left}%`, width: `${100 * width}%`, top: `${ROW_HEIGHT * this.tree.depth(node)}px` });
		return box;
	}

	draw() {
		const { tree } = this;
		const boxes = document.createDocumentFragment();
		const whole = tree.total(this.focus) || 1;
		const narrowest = NARROWEST_BOX / (this.graph.clientWidth || window.innerWidth);
		const visible = tree.largestFrom(this.focus, narrowest * whole);
		const drawn = new Set(visible.slice(0, MOST_BOXES));
		let deepest = 0;

		const drawFrom = (node, left) => {
			boxes.append(this.box(node, left, node === this.focus ? 1 : tree.total(node) / whole));
			deepest = Math.max(deepest, tree.depth(node));
			for (const child of tree.children(node)) {
				if (drawn.has(child) || tree.holds(child, this.selected))
					drawFrom(child, left);
				left += tree.total(child) / whole;
			}
		};

		for (let above = tree.parents[this.focus]; above >= 0; above = tree.parents[above])
			boxes.prepend(this.box(above, 0, 1));
		drawFrom(this.focus, 0);
		this.graph.replaceChildren(boxes);
		this.graph.style.height = `${ROW_HEIGHT * (deepest + 1)}px`;
		this.graph.setAttribute('aria-activedescendant', `flame-${this.selected}`);
		this.rest.textContent = visible.length > drawn.size
			? `Zoom in to see ${count(visible.length - drawn.size, 'more narrow frame')}.` : '';
		this.reset.disabled = this.focus === 0;
		this.describe(this.selected);
	}
}

function flameSection(report) {
	const first = report.flame.measures.find(measure => measure.nodes[1] > 0);
	const flame = first && new Flame(report.flame, first);

	return flame && section('flame', 'Flame graph',
		'Click or press Enter to zoom; arrow keys move, Escape resets and / searches. Library code is blue.',
		make('div.panel',
			make('div.toolbar',
				make('div.segments', { role: 'group', 'aria-label': 'Measure' }, [...flame.buttons.values()]),
				flame.matches, flame.search, flame.reset),
			flame.status, flame.graph, flame.rest));
}
