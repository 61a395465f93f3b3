/* What every page has around its sections. */
/* global make, data, view */
/* exported drawPage */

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

/* Each of `drawers` gives an element, a list of them, or nothing. */
function drawPage(drawHeader, drawers) {
	const parts = drawers.flatMap(draw => draw()).filter(Boolean);
	const links = parts.filter(part => part.matches('section'))
		.map(part => view.link('a', part.id, {}, part.querySelector('h2').textContent));

	document.title = `${data.headline}: ${data.command} · leaktrace`;
	document.body.append(make('nav', make('strong', 'leaktrace'), links, themeButton()),
		make('main', drawHeader(), parts));
	view.follow();
}
