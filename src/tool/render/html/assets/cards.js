/* Lays out the cards of card.c, and lists of them. */
/* global make, number, data, view, Portions, disclosure, originText, stackList */
/* exported cardHeading, drawCard, CardList */

function bodyItem({ text, tone, heading, stack, closed, lines, path }) {
	if (path)
		return make('ol.path', path.map(step => make('li', make('span', step))));
	if (lines)
		return [heading && make('h3', heading), make('ul.lines', lines.map(line => make('li', line)))];
	if (closed)
		return disclosure('details.part', heading, false, () => stackList(stack));
	return heading ? [make('h3', heading), stackList(stack)] : make(`p.fact.${tone}`, text);
}

function cardHeading({ badge, tone, message, stack, figure }) {
	const origin = stack !== null && make('span.origin', originText(stack));

	return [
		make(`span.badge.${tone}`, badge),
		make('span.title', message && make('span.message', message), origin),
		make('span.figure', figure),
	];
}

function drawCard(card, isOpen) {
	const link = card.id && view.link('a.permalink', card.id, null, 'Link');
	const element = disclosure('details.card', [...cardHeading(card), link], isOpen,
		() => make('div.body', card.body.flatMap(bodyItem)));

	if (card.id) {
		element.id = card.id;
		link.title = 'The address of this entry';
	}
	return element;
}

/* One of the report's lists, of which a filter may hide some cards. */
class CardList {
	constructor(name, opensFirst = true) {
		const { cards, total } = data.lists[name];
		const parent = make('div');

		this.cards = cards;
		this.portions = new Portions(parent, (card, index) => drawCard(card, opensFirst && index === 0), 10);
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
