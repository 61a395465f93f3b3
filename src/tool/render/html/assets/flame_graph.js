/* Draws a flame graph, its root on top, and follows the mouse and the keys. Only its widest boxes become elements. */
/* global make, size, percent, count, data */
/* exported FlameGraph */

const ROW_HEIGHT = 22;
const NARROWEST_BOX = 3;
const NARROWEST_NAME = 24;
const MOST_BOXES = 2000;
const HUES = 6;
const TOOLTIP_GAP = 14;

function hueOf(name) {
	let hash = 0;

	for (const character of name)
		hash = (hash * 31 + character.codePointAt(0)) % 65521;
	return hash % HUES;
}

class FlameGraph {
	/* It asks `onZoom` for a node to fill the width, and `onSearch` for the search box. */
	constructor(onZoom, onSearch) {
		Object.assign(this, { onZoom, onSearch, matching: new Set(), nodes: new Map() });
		this.boxes = make('div.flame', {
			role: 'tree',
			tabindex: 0,
			'aria-label': 'Flame graph',
			onkeydown: event => this.onKey(event),
			onclick: event => this.nodes.has(event.target) && onZoom(this.nodes.get(event.target)),
			onmousemove: event => this.point(this.nodes.get(event.target), event),
			onmouseleave: () => this.point(),
		});
		this.status = make('p.status', { id: 'flame-status' });
		this.rest = make('p.cut', { id: 'flame-rest' });
		this.tooltip = make('div.tooltip', { role: 'tooltip', hidden: true });
		this.elements = [this.status, this.boxes, this.rest, this.tooltip];
		new ResizeObserver(() => this.boxes.clientWidth !== this.width && requestAnimationFrame(() => this.draw()))
			.observe(this.boxes);
	}

	show(tree, title, focus, matching) {
		Object.assign(this, { tree, title, focus, matching, selected: focus });
		this.draw();
	}

	select(node) {
		if (!node)
			return;
		if (!this.focus.holds(node) && !node.holds(this.focus))
			this.onZoom(node);
		this.selected = node;
		this.draw();
		this.boxes.querySelector('.selected').scrollIntoView({ block: 'nearest' });
	}

	onKey(event) {
		const { selected } = this;
		const siblings = selected.parent ? selected.parent.children : [];
		const below = selected.children;
		const actions = {
			ArrowUp: () => this.select(selected.parent),
			ArrowDown: () => this.select(below.find(child => child.holds(this.focus)) || below[0]),
			ArrowLeft: () => this.select(siblings[siblings.indexOf(selected) - 1]),
			ArrowRight: () => this.select(siblings[siblings.indexOf(selected) + 1]),
			Enter: () => this.onZoom(selected),
			Escape: () => this.onZoom(this.tree.root),
			'/': this.onSearch,
		};

		if (actions[event.key] && !event.altKey && !event.ctrlKey && !event.metaKey) {
			event.preventDefault();
			actions[event.key]();
		}
	}

	label(node) {
		return node.parent ? data.flame.labels[node.label] : [this.title, '', '', true];
	}

	share(bytes) {
		return `${size(bytes)} (${percent(bytes, this.tree.root.total)})`;
	}

	describe(node) {
		const [name, file, library] = this.label(node);

		this.status.replaceChildren(make('strong', this.share(node.total)), ' ', make('span.function', name), ' ',
			make('span.place', file || library));
	}

	point(node, event) {
		this.tooltip.hidden = !node;
		if (!node)
			return;
		const [name, file, library] = this.label(node);
		const own = node.children.reduce((rest, child) => rest - child.total, node.total);

		this.tooltip.replaceChildren(make('div.function', name),
			make('div.place', [file, library].filter(Boolean).join(' in ')), make('strong', this.share(node.total)),
			own > 0 && own < node.total ? `, of which ${size(own)} ends here` : '');

		const { clientWidth, clientHeight } = document.documentElement;
		const { offsetWidth, offsetHeight } = this.tooltip;
		const fitsBelow = event.clientY + TOOLTIP_GAP + offsetHeight < clientHeight;
		const left = Math.min(event.clientX + TOOLTIP_GAP, clientWidth - offsetWidth);

		this.tooltip.style.left = `${Math.max(left, 0)}px`;
		this.tooltip.style.top = `${event.clientY + (fitsBelow ? TOOLTIP_GAP : -TOOLTIP_GAP - offsetHeight)}px`;
	}

	box(node, left, width) {
		const [name, , , isSystem] = this.label(node);
		const box = make(`div.box.${isSystem ? 'cool' : 'warm'}-${hueOf(name)}`, {
			id: node === this.selected && 'flame-selected',
			role: 'treeitem',
			'aria-level': node.depth + 1,
			'aria-label': `${name}, ${size(node.total)}`,
			'aria-selected': String(node === this.selected),
		}, width * (this.width || window.innerWidth) > NARROWEST_NAME && name);

		box.classList.toggle('root', !node.parent);
		box.classList.toggle('selected', node === this.selected);
		box.classList.toggle('match', Boolean(this.matching && this.matching.has(node.label)));
		Object.assign(box.style,
			{ left: `${100 * left}%`, width: `${100 * width}%`, top: `${ROW_HEIGHT * node.depth}px` });
		this.nodes.set(box, node);
		return box;
	}

	draw() {
		const boxes = document.createDocumentFragment();
		const whole = this.focus.total || 1;

		this.width = this.boxes.clientWidth;

		const visible = this.focus.largest(whole * NARROWEST_BOX / (this.width || window.innerWidth));
		const drawn = new Set(visible.slice(0, MOST_BOXES));
		let deepest = 0;

		const drawFrom = (node, left) => {
			boxes.append(this.box(node, left, node === this.focus ? 1 : node.total / whole));
			deepest = Math.max(deepest, node.depth);
			for (const child of node.children) {
				if (drawn.has(child) || child.holds(this.selected))
					drawFrom(child, left);
				left += child.total / whole;
			}
		};

		this.nodes.clear();
		for (let above = this.focus.parent; above; above = above.parent)
			boxes.prepend(this.box(above, 0, 1));
		drawFrom(this.focus, 0);
		this.boxes.replaceChildren(boxes);
		this.boxes.style.height = `${ROW_HEIGHT * (deepest + 1)}px`;
		this.boxes.setAttribute('aria-activedescendant', 'flame-selected');
		this.boxes.classList.toggle('searching', Boolean(this.matching));
		this.rest.textContent = visible.length > drawn.size
			? `Zoom in to see ${count(visible.length - drawn.size, 'more narrow frame')}.` : '';
		this.tooltip.hidden = true;
		this.describe(this.selected);
	}
}
