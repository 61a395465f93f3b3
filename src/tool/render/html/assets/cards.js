/* Lays out the cards of card.c, and lists of them. */
/* global make, makeSvg, number, data, view, Portions, disclosure, originText, frameText, stackList */
/* exported cardHeading, drawCard, CardList */

const FIRST_TESTS = 5;

function testRow([name, share]) {
	const link = view.link('a', 'filters', { test: name }, name);

	link.title = 'All findings of this test';
	return make('li.fact.plain', 'in test ', link, share);
}

/* The test that the filter asks for comes first. */
function testList(tests) {
	const wanted = view.get('test').trim().toLowerCase();
	const rank = ([name]) => (name.toLowerCase() === wanted) + name.toLowerCase().includes(wanted);
	const portions = new Portions(make('ul.tests'), testRow, FIRST_TESTS);

	portions.show([...tests].sort((left, right) => rank(right) - rank(left)));
	return [portions.parent, portions.footer];
}

function bodyItem({ text, tone, heading, stack, closed, lines, path, tests }) {
	if (tests)
		return testList(tests);
	if (path)
		return make('ol.path', path.map(step => make('li', make('span', step))));
	if (lines)
		return [heading && make('h3', heading), make('ul.lines', lines.map(line => make('li', line)))];
	if (closed)
		return disclosure('details.part', heading, false, () => stackList(stack));
	return heading ? [make('h3', heading), stackList(stack)] : make(`p.fact.${tone}`, text);
}

function sparkline(levels) {
	const [width, height] = [120, 24];
	const [lowest, highest] = [Math.min(...levels), Math.max(...levels)];
	const point = (level, index) =>
		`${width * index / (levels.length - 1)},${height - 1 - (height - 2) * (level - lowest) / (highest - lowest)}`;

	return makeSvg('svg', { class: 'sparkline', width, height, 'aria-hidden': 'true' },
		makeSvg('polyline', { points: levels.map(point).join(' ') }));
}

/* Each of `remarks` is a line below the title; false ones are left out. */
function cardHeading({ badge, tone, message, stack, figure, levels }, remarks) {
	const origin = stack !== null && make('span.origin', originText(stack));

	return [
		make(`span.badge.${tone}`, badge),
		make('span.title', message && make('span.message', message), origin,
			remarks.filter(Boolean).map(remark => make('span.remark', remark))),
		levels && sparkline(levels),
		make('span.figure', figure),
	];
}

function drawCard(card, isOpen, caller) {
	const link = card.id && view.link('a.permalink', card.id, null, 'Link');
	const remarks = [card.lost && card.lost.text, card.remark || caller && `through ${frameText(caller)}`];
	const element = disclosure('details.card', [...cardHeading(card, remarks), link], isOpen,
		() => make('div.body', card.body.flatMap(bodyItem)));

	if (card.id) {
		element.id = card.id;
		link.title = 'The address of this entry';
	}
	return element;
}

/* For each card that has the same marked line as others, the caller that the fewest of them share. */
function tellingCallers(cards) {
	const groups = new Map();
	const callers = new Map();

	for (const card of cards.filter(each => each.stack !== null)) {
		const { frames, origin, test_length: end } = data.stacks[card.stack];
		const line = originText(card.stack);

		groups.set(line, groups.get(line) || []);
		groups.get(line).push([card, new Set(frames.slice(origin + 1, end).map(frame => data.frames[frame]))]);
	}
	for (const group of groups.values()) {
		const uses = new Map();
		/* The user's own code says more than a library's. */
		const rank = frame => uses.get(frame) + (frame.system ? group.length : 0);

		group.forEach(([, frames]) => frames.forEach(frame => uses.set(frame, (uses.get(frame) || 0) + 1)));
		for (const [card, frames] of group) {
			callers.set(card, [...frames].filter(frame => uses.get(frame) < group.length)
				.sort((left, right) => rank(left) - rank(right))[0]);
		}
	}
	return callers;
}

/* One of the report's lists, of which a filter may hide some cards. */
class CardList {
	constructor(name, opensFirst = true) {
		const { cards, total } = data.lists[name];
		const parent = make('div');
		const callers = tellingCallers(cards);

		this.cards = cards;
		this.portions = new Portions(parent,
			(card, index) => drawCard(card, opensFirst && index === 0, callers.get(card)), 10);
		this.elements = [parent, this.portions.footer, total > cards.length &&
			make('p.cut', `This list is cut: the report holds the first ${number(cards.length)} of ${number(total)}.`)];
		this.filter(() => true);
		cards.forEach(card => view.offer(card.id, () => this.reveal(card)));
	}

	filter(accepts) {
		this.shown = this.cards.filter(accepts);
		this.portions.show(this.shown);
	}

	reveal(card) {
		this.portions.extendTo(this.shown.indexOf(card) + 1);

		const element = document.getElementById(card.id);

		if (element)
			element.reveal();
		return element;
	}
}
