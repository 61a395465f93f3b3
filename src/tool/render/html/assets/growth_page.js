/* The page of `leaktrace diff` or `watch`. */
/* global make, data, drawPage, memorySection, inUseSection, listSection */

function growthHeader() {
	const notices = [...data.details || [], ...data.notices.map(notice => `Note: ${notice}`)];

	return make('header',
		make(`div.verdict.${data.tone}`, make('h1', data.headline),
			make('div', make('p', data.reason), make('code', data.command))),
		notices.length > 0 && make('ul.notices', notices.map(line => make('li', line))));
}

drawPage(growthHeader, [
	() => listSection('steady', 'Steady growth', 'Fastest first. What has filled up and stopped is not listed.', true),
	() => listSection('grown', 'Grown', '', true),
	memorySection,
	() => listSection('shrunk', 'Shrunk', '', false),
	inUseSection,
]);
