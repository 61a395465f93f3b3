/* The flame graph's section: its measures, its search and its other controls. */
/* global make, size, percent, section, count, data, view, processName, chosenProfile, ProfileChooser, profilesCut */
/* global chosenSpan, spanChanges, FlameTree, FlameGraph, CALLS */
/* exported flameSection */

/* `field` is the place among a site's figures. What happens at one time makes sense only for one process. */
const MEASURES = {
	leaked: { title: 'definitely or indirectly lost', field: 1 },
	live: { title: 'live at the end', field: 2 },
	peak: { title: 'live at the peak', field: 3, needsProcess: true },
	allocated: { title: 'ever allocated', field: 4 },
	growth: { title: 'gained in the chosen span', needsProcess: true },
};
const SITE_FIELDS = 5;

function profileFor(name) {
	return chosenProfile() || (MEASURES[name].needsProcess ? data.profiles[0] : undefined);
}

/* The bytes that end in each call, or undefined if there is no such measure now. */
function measureBytes(name) {
	const profile = profileFor(name);
	const bytes = new Float64Array(CALLS);

	if (name === 'growth') {
		const span = profile && chosenSpan(profile);

		for (const change of span ? spanChanges(profile, span) : [])
			bytes[change.node] += change.bytes;
		return span && bytes.map(each => Math.max(each, 0));
	}
	const { sites } = profile || data.flame;

	for (let at = 0; at < sites.length; at += SITE_FIELDS)
		bytes[sites[at]] = sites[at + MEASURES[name].field];
	return bytes;
}

class Flame {
	constructor() {
		const set = changes => view.set('flame', changes);

		this.graph = new FlameGraph(node => this.zoom(node), () => this.search.focus());
		this.chooser = new ProfileChooser('flame', true);
		this.matches = make('span.matches', { id: 'flame-matches', role: 'status' });
		this.search = make('input', {
			type: 'search',
			placeholder: 'Function, file or library',
			'aria-label': 'Search the flame graph',
			oninput: () => set({ search: this.search.value }),
			onkeydown: event => event.key === 'Enter' && this.zoomToNextMatch(),
		});
		this.buttons = Object.entries(MEASURES).map(([name, { title }]) => make('button',
			{ type: 'button', 'data-measure': name, title, onclick: () => set({ measure: name, zoom: '' }) },
			name[0].toUpperCase() + name.slice(1), make('small')));
		this.invert = make('button', {
			type: 'button',
			id: 'flame-invert',
			title: 'Put the functions that allocate on top, and their callers below',
			onclick: () => set({ inverted: view.get('inverted') ? '' : '1', zoom: '' }),
		}, 'Inverted');
		this.reset = make('button', { type: 'button', onclick: () => set({ zoom: '' }) }, 'Reset zoom');

		const treeKeys = ['profile', 'measure', 'span', 'inverted'];

		view.watch(treeKeys, () => this.buildTree());
		view.watch([...treeKeys, 'search'], () => this.findMatches());
		view.watch([...treeKeys, 'search', 'zoom'], () => this.draw());
	}

	buildTree() {
		const measures = this.buttons.map(button => {
			const name = button.dataset.measure;
			const bytes = measureBytes(name);

			return { button, name, bytes, total: bytes && bytes.reduce((sum, each) => sum + each) };
		});
		const isAboutPeak = data.failing_lists.includes('peak');
		const usual = measures.find(each => each.total && (each.name === 'peak') === isAboutPeak);
		const chosen = measures.find(each => each.bytes && each.name === view.get('measure')) || usual || measures[0];
		const profile = profileFor(chosen.name);
		const owner = profile && data.profiles.length > 1 ? ` in ${processName(profile.process)}` : '';

		for (const { button, bytes, total } of measures) {
			button.hidden = !bytes;
			button.lastChild.textContent = size(total || 0);
			button.setAttribute('aria-pressed', button === chosen.button);
		}
		this.tree = FlameTree.of(chosen.bytes, view.get('inverted'));
		this.title = `All bytes ${MEASURES[chosen.name].title}${owner}`;
		this.invert.setAttribute('aria-pressed', Boolean(view.get('inverted')));
		this.chooser.show(profile);
		this.chooser.all.disabled = Boolean(MEASURES[chosen.name].needsProcess);
	}

	findMatches() {
		const wanted = view.get('search').trim().toLowerCase();
		const { labels } = data.flame;
		const matches = label =>
			label > 0 && labels[label].slice(0, 3).some(text => text.toLowerCase().includes(wanted));

		if (this.search.value !== view.get('search'))
			this.search.value = view.get('search');
		this.matching = wanted ? new Set([...labels.keys()].filter(matches)) : null;
		this.found = wanted ? this.tree.find(this.matching) : [];
		this.nextMatch = 0;

		const bytes = this.found.reduce((sum, node) => sum + node.total, 0);

		this.matches.textContent = wanted &&
			`${size(bytes)} (${percent(bytes, this.tree.root.total)}) in ${count(this.found.length, 'place')}`;
	}

	zoomToNextMatch() {
		if (this.found.length)
			this.zoom(this.found[this.nextMatch++ % this.found.length]);
	}

	zoom(node) {
		view.set('flame', { zoom: node.path.join('.') });
	}

	draw() {
		const focus = this.tree.root.descend(view.get('zoom').split('.').filter(Boolean).map(Number));

		this.reset.disabled = !focus.parent;
		this.graph.show(this.tree, this.title, focus, this.matching);
	}
}

function flameSection() {
	const flame = CALLS > 1 && new Flame();

	return flame && section('flame', 'Flame graph',
		'Click or press Enter to zoom; arrow keys move, Escape resets and / searches. Library code is blue.',
		make('div.panel',
			make('div.toolbar', make('div.segments', { role: 'group', 'aria-label': 'Measure' }, flame.buttons),
				flame.chooser.element),
			make('div.toolbar', flame.search, flame.matches, flame.invert, flame.reset),
			flame.graph.elements),
		profilesCut());
}
