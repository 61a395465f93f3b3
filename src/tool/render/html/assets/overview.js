/* The first screen: the verdict, a line of source for each reason to fail, and the totals. */
/* global make, number, count, size, data, view, processName, cardHeading, originOf, originText, sourceLine */
/* global FINDING_TITLES */
/* exported overview */

const KIND_NAMES = {
	definite: 'Definitely lost',
	indirect: 'Indirectly lost',
	possible: 'Possibly lost',
	reachable: 'Still reachable',
};
const RESOURCE_NAMES = {
	descriptor: 'Descriptors',
	stream: 'Streams',
	mapping: 'Mappings',
	thread: 'Threads',
	child: 'Children',
};

/* So many rows fit on the first screen, though every kind of reason gets one. */
const REASON_ROWS = 4;

function reasonWithoutCard(name) {
	const text = name === 'peak' ? 'The traces have no profile, so what made up the peak is not known.'
		: `${FINDING_TITLES[name]} fail the gate, but --show leaves them out of the report.`;

	return make('li.reason', text, name === 'leaks' && [' ', view.link('a', 'flame', { measure: 'leaked' },
		'See them in the flame graph')]);
}

/* The first card of each line, with the number of others that would read the same. */
function distinctReasons(cards) {
	const found = new Map();

	for (const card of cards) {
		const place = card.stack === null ? card.message : originText(card.stack);
		const key = JSON.stringify([card.badge, place, card.lost && card.lost.text]);

		if (found.has(key))
			found.get(key).repeats++;
		else
			found.set(key, { card, repeats: 0 });
	}
	return [...found.values()];
}

function reasonRemark(card, repeats) {
	return repeats ? `${count(repeats, 'more finding')} like it${card.remark ? `; this one ${card.remark}` : ''}`
		: card.remark;
}

function reasonRows(name, room) {
	const { cards, total } = data.lists[name];
	const failing = cards.filter(card => card.tone === 'bad');
	const shown = distinctReasons(failing).slice(0, room);
	const rest = shown.reduce((left, { repeats }) => left - 1 - repeats, failing.length);
	const isCut = total > cards.length && failing.length === cards.length;

	if (!failing.length)
		return [reasonWithoutCard(name)];
	return shown.map(({ card, repeats }, index) => make('li.reason',
		view.link('a.heading', card.id, null,
			...cardHeading(card, [reasonRemark(card, repeats)])),
		sourceLine(originOf(card.stack)),
		card.lost && [make('p.loss', card.lost.text), sourceLine(originOf(card.lost.stack))],
		index === shown.length - 1 && (rest > 0 || isCut) && view.link('a.others', name, null,
			`and ${rest ? `${isCut ? 'over ' : ''}${number(rest)} ` : ''}more under ${FINDING_TITLES[name]}`)));
}

function uncheckedRows() {
	const positions = [...data.processes.keys()].filter(position =>
		data.processes[position].gated && data.processes[position].state !== 'checked');

	return data.verdict === 'unchecked' && positions.length > 0 && make('li.reason',
		view.link('a', 'processes', null, `${processName(positions[0])}${
			positions.length > 1 ? ` and ${count(positions.length - 1, 'other process')}` : ''} had no leak check`));
}

function reasons() {
	const room = Math.min(Math.max(Math.floor(REASON_ROWS / data.failing_lists.length), 1), REASON_ROWS - 1);
	const rows = [uncheckedRows(), ...data.failing_lists.flatMap(name => reasonRows(name, room))].filter(Boolean);

	return rows.length > 0 && make('ul.panel.reasons', { 'aria-label': 'Why it failed' }, rows);
}

function tile(title, figure, detail, isBad) {
	return make(isBad ? 'div.tile.bad' : 'div.tile', make('dt', title), make('dd', figure, make('small', detail)));
}

function amountTile(title, { bytes, blocks }, isBad) {
	return tile(title, size(bytes), count(blocks, 'block'), isBad);
}

function tiles() {
	const { heap, totals, baseline, failing_kinds: failing } = data;
	/* Without a leak check, zeros would read as good news. */
	const isScanned = data.processes.some(process => process.gated && process.state === 'checked');
	const resources = Object.entries(data.resource_totals).filter(([, total]) => total && isScanned);
	const kindTile = ([kind, title]) => amountTile(title, totals[kind], failing.includes(kind));
	const resourceTile = ([kind, total]) =>
		tile(RESOURCE_NAMES[kind], number(total.count), total.bytes ? size(total.bytes) : '', failing.includes(kind));

	return make('dl.tiles',
		isScanned ? Object.entries(KIND_NAMES).map(kindTile)
			: amountTile('In use', { bytes: heap.live_bytes, blocks: heap.live_blocks }),
		totals.suppressed.blocks > 0 && amountTile('Suppressed', totals.suppressed),
		baseline && amountTile('Known from the baseline', baseline.known),
		resources.map(resourceTile),
		amountTile('Peak', { bytes: heap.peak_bytes, blocks: heap.peak_blocks }, data.failing_lists.includes('peak')),
		tile('Allocated', size(heap.bytes_allocated), count(heap.allocations, 'allocation')));
}

function advice() {
	return data.explain && make('p.advice', 'To see where each pointer went, run ', make('code', data.explain));
}

function notices() {
	const { sample } = data;
	const lines = [...data.notices, sample && `one stack was taken per ${size(sample)}: figures by stack are estimates`]
		.filter(Boolean);

	return lines.length > 0 && make('ul.notices', lines.map(line => make('li', `Note: ${line}`)));
}

function overview() {
	/* A program that failed is not shown in the colour of a pass. */
	const tone = data.headline === data.verdict.toUpperCase() ? data.verdict : 'unchecked';

	return make('header',
		make(`div.verdict.${tone}`, make('h1', data.headline),
			make('div', make('p', data.reason), make('code', data.command))),
		reasons(), advice(), tiles(), notices());
}
