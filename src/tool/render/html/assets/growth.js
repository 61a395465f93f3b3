/* What grew in the span of time that was chosen on the timeline. */
/* global make, count, size, duration, view, Portions, drawCard, originText */
/* exported chosenSpan, spanChanges, GrowthList */

const STACKS_PER_LINE = 5;

/* The numbers of its first interval and of the one after its last, or undefined. The address has them in ns. */
function chosenSpan({ growth }) {
	const [from, to] = view.get('span').split('-').map(Number);

	if (growth && to > from && Number.isFinite(to))
		return [Math.floor(from / growth.interval), Math.ceil(to / growth.interval)];
	return undefined;
}

/* The net change of each stack, or sum of lesser stacks; most growth first. */
function spanChanges({ growth }, [from, to]) {
	return growth.series.map(({ stack, is_sum: isSum, node, changes }) => {
		const sum = { stack, isSum, node, bytes: 0, blocks: 0 };

		for (let at = 0; at < changes.length; at += 3) {
			if (changes[at] >= from && changes[at] < to) {
				sum.bytes += changes[at + 1];
				sum.blocks += changes[at + 2];
			}
		}
		return sum;
	}).filter(sum => sum.bytes).sort((left, right) => right.bytes - left.bytes);
}

function signed(value, format) {
	return `${value < 0 ? '−' : value > 0 ? '+' : ''}${format(Math.abs(value))}`;
}

function changeText(changes) {
	const sum = field => changes.reduce((total, change) => total + change[field], 0);

	return `${signed(sum('bytes'), size)}, ${signed(Math.round(sum('blocks')), blocks => count(blocks, 'block'))}`;
}

function stackCount(changes, noun) {
	return changes.some(change => change.isSum) ? `${noun}s` : count(changes.length, noun);
}

/* Where only a sum is known, the stack that stands for it is shown. */
function lineBody(changes) {
	const listed = changes.filter(change => !change.isSum).slice(0, STACKS_PER_LINE);
	const rest = changes.filter(change => !listed.includes(change));
	const body = listed.map((change, index) => ({
		heading: `${changeText([change])} by ${index ? 'another' : 'this'} stack`,
		stack: change.stack,
		closed: index > 0,
	}));

	if (!listed.length)
		return [{ heading: `${changeText(rest)} by stacks such as this`, stack: rest[0].stack }];
	if (rest.length)
		body.push({ text: `and ${changeText(rest)} by ${stackCount(rest, 'other stack')}`, tone: 'plain' });
	return body;
}

/* A card for each line of source, with the stacks through it. */
function growthCards(changes) {
	const lines = new Map();

	for (const change of changes) {
		const origin = change.stack !== null && originText(change.stack);

		lines.set(origin, lines.get(origin) || []);
		lines.get(origin).push(change);
	}
	return [...lines].map(([origin, stacks]) => {
		const bytes = stacks.reduce((total, change) => total + change.bytes, 0);
		const ordered = bytes < 0 ? stacks.reverse() : stacks;

		return {
			bytes,
			badge: bytes < 0 ? 'shrank' : 'grew',
			tone: bytes < 0 ? 'plain' : 'warning',
			message: !origin && 'Other lines',
			stack: ordered[0].stack,
			figure: changeText(stacks),
			body: origin ? lineBody(ordered)
				: [{ text: 'The report does not list the lines that changed least.', tone: 'plain' }],
		};
	}).filter(card => card.bytes).sort((left, right) => right.bytes - left.bytes);
}

class GrowthList {
	constructor() {
		/* Two lists, so that many small changes one way cannot hide a large one the other way. */
		[this.grown, this.shrunk] = [8, 3].map(length =>
			new Portions(make('div'), card => drawCard(card, false), length));
		this.lead = make('p.span', { id: 'growth-status', role: 'status' });
		this.element = make('div', { id: 'growth' }, this.lead,
			[this.grown, this.shrunk].flatMap(list => [list.parent, list.footer]));
	}

	show(profile, lastTime) {
		const span = chosenSpan(profile);
		const changes = span ? spanChanges(profile, span) : [];
		const cards = growthCards(changes);

		this.grown.show(cards.filter(card => card.bytes > 0));
		this.shrunk.show(cards.filter(card => card.bytes < 0).reverse());
		if (!span) {
			this.lead.textContent = profile.growth
				? 'Drag across the chart, or hold Shift with the arrow keys, to see what grew in that time.'
				: 'This trace does not record what grew when. A running process does so with LEAKTRACE_PROFILE=1.';
			return;
		}
		const [from, to] = span.map(edge => duration(Math.min(edge * profile.growth.interval, lastTime)));

		this.lead.replaceChildren(
			make('span', `From ${from} to ${to}: `, make('strong', changes.length ? changeText(changes) : 'no change')),
			view.link('a', 'flame', { measure: 'growth', zoom: '' }, 'Show in the flame graph'),
			make('button', { type: 'button', onclick: () => view.set('timeline', { span: '' }) }, 'Clear'));
	}
}
