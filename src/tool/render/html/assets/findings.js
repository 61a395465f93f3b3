/* The sections that list stacks: crashes, errors, leaks, resources, and the paths that keep memory alive. */
/* global make, count, size, percent, section, table, inPortions, bar */
/* exported crashesSection, errorsSection, leaksSection, resourcesSection, retentionSection */
/* exported card, stackList, frameName, KIND_NAMES */

const KIND_NAMES = {
	definite: 'Definitely lost',
	indirect: 'Indirectly lost',
	possible: 'Possibly lost',
	reachable: 'Still reachable',
};

function frameName(frame) {
	const module = (frame.module || '?').split('/').pop();

	return frame.name || frame.function || `${module}+0x${(frame.offset || 0).toString(16)}`;
}

function framePlace(frame) {
	if (frame.place !== undefined)
		return frame.place;
	return frame.file ? `${frame.file}:${frame.line || '?'}` : '';
}

function stackList(frames, heading) {
	const drawFrame = frame => make(frame.system ? 'li.system' : 'li',
		make('span.function', { title: frame.function || false }, frameName(frame)),
		make('span.place', framePlace(frame), frame.inlined && ' (inlined)', frame.tail_call && ' (tail call)'),
		frame.source && make('code.source', make('span.line', frame.line), frame.source));

	return frames && frames.length ? [heading && make('h3', heading), make('ol.stack', frames.map(drawFrame))] : [];
}

/* Its body is drawn when it is first opened. */
function card(tone, badge, title, figure, isOpen, drawBody) {
	const body = make('div.body');
	const draw = () => body.childElementCount || body.append(...drawBody().flat().filter(Boolean));

	if (isOpen)
		draw();
	return make('details.card', { open: isOpen, ontoggle: draw },
		make('summary', make(`span.badge.${tone}`, badge), make('span.title', title), make('span.figure', figure)),
		body);
}

function cardList(items, draw, total = items.length) {
	const list = make('div');
	const rest = total > items.length && make('p.lead', `${count(total - items.length, 'other')} left out.`);

	return [list, inPortions(list, items, draw, 10), rest];
}

function crashesSection({ crashes }) {
	const drawCrash = (crash, index) => card('bad', 'Crash', crash.message, `pid ${crash.pids.join(', ')}`, index < 2,
		() => [stackList(crash.stack)]);

	return crashes.length > 0 && section('crashes', 'Crashes', '', ...cardList(crashes, drawCrash));
}

function errorsSection(report) {
	const isClose = error => error.access === 'close';
	const drawError = (error, index) => card('bad', error.kind, error.message, count(error.count, 'time'), index < 2,
		() => [
			stackList(error.stack, 'Where it happened'),
			stackList(error.block && error.block.freed,
				isClose(error) ? 'Where it was first closed' : 'Where the block was freed'),
			stackList(error.block && error.block.allocated,
				isClose(error) ? 'Where it was opened' : 'Where the block was allocated'),
		]);

	return report.errors.length > 0 &&
		section('errors', report.errors.some(isClose) ? 'Errors' : 'Heap errors', '',
			...cardList(report.errors, drawError, report.error_count));
}

function leakFacts(leak) {
	return make('p.facts', [
		leak.allocator && `Allocated by ${leak.allocator}`,
		leak.holds.blocks && `holds ${size(leak.holds.bytes)} more in ${count(leak.holds.blocks, 'block')}`,
		leak.scope && `in scope ${leak.scope}`,
		leak.estimated && 'estimated from samples',
		leak.grown && 'larger than the baseline allows',
		`pid ${leak.pids.join(', ')}`,
		`fingerprint ${leak.fingerprint}`,
	].filter(Boolean).join(' · '));
}

function leaksSection(report) {
	function drawLeak(leak, index) {
		const isKnown = leak.status === 'known';
		const tone = leak.fails ? 'bad' : 'warning';

		return card(isKnown ? 'plain' : tone, KIND_NAMES[leak.kind] + (isKnown ? ', known' : ''), leak.origin,
			`${size(leak.bytes)} in ${count(leak.blocks, 'block')}`, index === 0,
			() => [leakFacts(leak), stackList(leak.stack)]);
	}

	return report.leaks.length > 0 &&
		section('leaks', 'Leaks', '', ...cardList(report.leaks, drawLeak, report.leak_count));
}

function resourceFacts(resource) {
	return make('p.facts', [
		resource.function ? `Created by ${resource.function}` : 'Created by a call that leaktrace does not see',
		resource.scope && `in scope ${resource.scope}`,
		resource.grown && 'more than the baseline allows',
		resource.crashed && 'not gated, since the process crashed',
		`pid ${resource.pids.join(', ')}`,
		`fingerprint ${resource.fingerprint}`,
	].filter(Boolean).join(' · '));
}

function resourcesSection(report) {
	function drawResource(resource, index) {
		const isKnown = resource.status === 'known';
		const tone = resource.fails ? 'bad' : 'warning';

		return card(isKnown ? 'plain' : tone, resource.kind + (isKnown ? ', known' : ''),
			resource.stack.length ? resource.origin : resource.description, resource.summary, index === 0, () => [
				resource.descriptions.map(description => make('div', make('code', description))),
				resourceFacts(resource),
				stackList(resource.stack),
			]);
	}

	return report.resources.length > 0 &&
		section('resources', 'Resources', '', ...cardList(report.resources, drawResource, report.resource_count));
}

function retentionSection({ retention }) {
	const drawPath = steps => make('ol.path', steps.map(step => make('li', make('span', step))));
	const drawSource = (source, index) => card('plain', percent(source.bytes, retention.bytes), source.origin,
		`${size(source.bytes)} in ${count(source.blocks, 'block')}`, index === 0, () => [
			source.paths.map(drawPath),
			source.other_paths > 0 && make('p.facts', `And ${count(source.other_paths, 'smaller path')}.`),
			stackList(source.stack, 'Where most of it was allocated'),
		]);
	const drawMapping = mapping => card('plain', 'mapping', mapping.origin,
		`${size(mapping.bytes)} in ${count(mapping.count, 'mapping')}`, false,
		() => [drawPath(mapping.path), stackList(mapping.stack, 'Where it was mapped')]);

	return retention.sites.length + retention.mappings.length > 0 && section('retention', 'Who holds the memory',
		`${size(retention.bytes)} is not lost. These roots keep it alive, by the paths below.`,
		...table([
			['Root', root => root.name, 'name'],
			['Keeps alive', root => size(root.bytes)],
			['Share', root => [percent(root.bytes, retention.bytes), bar(root.bytes, retention.bytes)]],
		], retention.roots),
		...cardList(retention.sites, drawSource, retention.site_count),
		...retention.mappings.length ? cardList(retention.mappings, drawMapping) : []);
}
