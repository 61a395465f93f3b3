/* Puts the page together from the report that it carries. */
/* global make, count, size, KIND_NAMES, errorsSection, leaksSection, retentionSection, flameSection */
/* global crashesSection, resourcesSection */
/* global timelineSection, scopesSection, objectsSection, poolsSection, processesSection */

function themeButton() {
	const root = document.documentElement;
	const preference = window.matchMedia('(prefers-color-scheme: dark)');
	const button = make('button', { type: 'button', id: 'theme', onclick: () => apply(root.dataset.theme !== 'dark') });

	function apply(isDark) {
		root.dataset.theme = isDark ? 'dark' : 'light';
		button.textContent = isDark ? 'Light theme' : 'Dark theme';
	}

	preference.addEventListener('change', () => apply(preference.matches));
	apply(preference.matches);
	return button;
}

function tile(title, bytes, detail, isBad) {
	return make(isBad ? 'div.tile.bad' : 'div.tile', make('dt', title), make('dd', size(bytes), make('small', detail)));
}

function overview(report) {
	const { heap, totals } = report;
	const kindTile = ([kind, title]) => tile(title, totals[kind].bytes, count(totals[kind].blocks, 'block'),
		report.leaks.some(leak => leak.fails && leak.kind === kind));
	/* Without a leak check, zeros would read as good news. */
	const isScanned = report.processes.some(process => process.gated && process.state === 'checked');
	const notices = [
		...report.notices,
		totals.suppressed.blocks && `${size(totals.suppressed.bytes)} is suppressed`,
		report.stacks.sample && `one stack was taken per ${size(report.stacks.sample)}: figures by stack are estimates`,
	].filter(Boolean);

	/* A program that failed is not shown in the colour of a pass. */
	const tone = report.headline === report.verdict.toUpperCase() ? report.verdict : 'unchecked';

	return make('header',
		make(`div.verdict.${tone}`, make('h1', report.headline),
			make('div', make('p', report.reason), make('code', report.command))),
		make('dl.tiles',
			isScanned ? Object.entries(KIND_NAMES).map(kindTile)
				: tile('In use', heap.live_bytes, count(heap.live_blocks, 'block')),
			tile('Peak', heap.peak_bytes, count(heap.peak_blocks, 'block')),
			tile('Allocated', heap.bytes_allocated, count(heap.allocations, 'allocation'))),
		notices.length > 0 && make('ul.notices', notices.map(notice => make('li', `Note: ${notice}`))));
}

function drawPage(report) {
	const sections = [crashesSection, errorsSection, leaksSection, resourcesSection, flameSection, timelineSection,
		retentionSection, scopesSection, objectsSection, poolsSection, processesSection]
		.map(draw => draw(report)).filter(Boolean);
	const links = sections.map(part => make('a', { href: `#${part.id}` }, part.querySelector('h2').textContent));

	document.title = `${report.headline}: ${report.command} · leaktrace`;
	document.body.append(make('nav', make('strong', 'leaktrace'), links, themeButton()),
		make('main', overview(report), sections));
}

drawPage(JSON.parse(document.getElementById('report').textContent));
