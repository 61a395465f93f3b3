/* Puts the page together from the report that it carries. */
/* global make, data, view, overview, findingSections, timelineSection, flameSection, retentionSection */
/* global baselineSection, suppressionsSection, scopesSection, kindsSection, poolsSection, processesSection */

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

function drawPage() {
	const parts = [findingSections, baselineSection, suppressionsSection, timelineSection, flameSection,
		retentionSection, scopesSection, kindsSection, poolsSection, processesSection]
		.flatMap(draw => draw()).filter(Boolean);
	const links = parts.filter(part => part.matches('section'))
		.map(part => view.link('a', part.id, {}, part.querySelector('h2').textContent));

	document.title = `${data.headline}: ${data.command} · leaktrace`;
	document.body.append(make('nav', make('strong', 'leaktrace'), links, themeButton()),
		make('main', overview(), parts));
	view.follow();
}

drawPage();
