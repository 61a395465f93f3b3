/* The resident set of a running process: its parts, their course over time, and what holds them. */
/* global make, makeSvg, size, duration, percent, section, table, data, CardList */
/* exported memorySection, inUseSection, listSection */

const HISTORY = { width: 1100, height: 220, left: 72, right: 8, top: 10, bottom: 24 };

function sizeChange(bytes) {
	return bytes ? `${bytes > 0 ? '+' : '−'}${size(Math.abs(bytes))}` : '';
}

function partsBar(parts, resident) {
	return make('div.parts', { 'aria-hidden': 'true' }, parts.map(({ name, bytes }, index) => {
		const piece = make(`span.part-${index}`, { title: `${name}: ${size(bytes)}` });

		piece.style.width = percent(bytes, resident);
		return piece;
	}));
}

/* Each reading is its time and then the parts, which are stacked with the first at the bottom. */
function historyChart(history, parts) {
	const { width, height, left, right, top, bottom } = HISTORY;
	const upTo = (reading, count) => reading.slice(1, count + 1).reduce((sum, bytes) => sum + bytes, 0);
	const seconds = history[history.length - 1][0] || 1;
	const highest = Math.max(1, ...history.map(reading => upTo(reading, parts.length)));
	const x = time => left + (width - left - right) * time / seconds;
	const y = bytes => height - bottom - (height - top - bottom) * bytes / highest;
	const edge = count => history.map(reading => `${x(reading[0])},${y(upTo(reading, count))}`);
	const label = (text, at, level, anchor) => makeSvg('text', { x: at, y: level, 'text-anchor': anchor }, text);

	return makeSvg('svg', { class: 'history', viewBox: `0 0 ${width} ${height}`, role: 'img',
		'aria-label': 'The parts of the resident set over time' },
	parts.map(({ name }, index) => makeSvg('polygon',
		{ class: `part-${index}`, points: [...edge(index + 1), ...edge(index).reverse()].join(' ') },
		makeSvg('title', {}, name))),
	[0, highest / 2, highest].map(bytes => label(size(bytes), left - 8, y(bytes) + 4, 'end')),
	['start', 'middle', 'end'].map((anchor, half) =>
		label(duration(seconds * half * 5e8), x(seconds * half / 2), height - 6, anchor)));
}

function memorySection() {
	if (!data.resident)
		return null;

	const { parts, remarks } = data.resident;
	const resident = parts.reduce((sum, part) => sum + part.bytes, 0);
	const pins = new CardList('pins');
	const columns = [
		['Part', part => [make(`span.swatch.part-${parts.indexOf(part)}`), part.name], 'text'],
		['Resident', part => size(part.bytes)],
		['Share', part => percent(part.bytes, resident)],
		parts[0].before !== null && ['Change', part => sizeChange(part.bytes - part.before)],
	];

	return section('memory', 'Resident memory', `${[`${size(resident)} is resident`, ...remarks].join('; ')}.`,
		make('div.panel', data.history ? historyChart(data.history, parts) : partsBar(parts, resident)),
		...table(columns.filter(Boolean), parts),
		pins.cards.length > 0 && [make('h3', 'The allocator cannot return its free memory because of these blocks'),
			...pins.elements]);
}

function listSection(name, title, lead, opensFirst) {
	const list = data.lists[name] && new CardList(name, opensFirst);

	return list && list.cards.length > 0 && section(name, title, lead, ...list.elements);
}

function inUseSection() {
	return listSection('in-use', 'Mappings, threads and descriptors', 'All that it has, leaked or not.', false);
}
