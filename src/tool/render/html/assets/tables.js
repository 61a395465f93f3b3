/* The sections that are tables: the baseline, suppressions, roots, scopes, kinds of object, pools and processes. */
/* global make, number, count, size, percent, duration, bar, section, table, data, view, processName, CardList */
/* global profileKey */
/* exported baselineSection, suppressionsSection, retentionSection, scopesSection, kindsSection, poolsSection */
/* exported processesSection */

const LONGEST_COMMAND = 300;

function lost(bytes) {
	return make(bytes ? 'span.lost' : 'span', size(bytes));
}

function amount({ bytes, blocks }) {
	return `${size(bytes)} in ${count(blocks, 'block')}`;
}

function baselineSection() {
	const { baseline } = data;

	return baseline && section('baseline', 'Baseline',
		`It covers ${amount(baseline.known)}; beyond it are ${amount(baseline.new)}.`,
		baseline.fixed.length > 0 && [
			make('p.lead', `Fixed: ${count(baseline.fixed.length, 'leak')} of the baseline did not occur; ` +
				'--update-baseline shrinks the file.'),
			...table([['Functions', entry => entry.functions, 'name'], ['Fingerprint', entry => entry.fingerprint]],
				baseline.fixed),
		]);
}

function suppressionsSection() {
	const { used, unused } = data.suppressions;
	const covered = entry => [
		entry.blocks && amount(entry),
		entry.errors && count(entry.errors, 'error'),
		entry.resources && count(entry.resources, 'resource'),
	].filter(Boolean).join(', ') || 'unused';

	return used.length + unused.length > 0 && section('suppressions', 'Suppressions',
		`${number(used.length)} used, ${number(unused.length)} unused.`, ...table([
			['Entry', entry => entry.name, 'name'],
			['File', entry => `${entry.file}:${entry.line}`, 'name'],
			['Suppressed', covered],
		], [...used, ...unused]));
}

function retentionSection() {
	const { bytes, roots, root_count: rootCount } = data.retention;
	const lists = [new CardList('held'), new CardList('mappings', false)].filter(list => list.cards.length);

	return lists.length > 0 && section('retention', 'Who holds the memory',
		`${size(bytes)} is not lost. These roots keep it alive, by the paths below.`,
		...table([
			['Root', root => root.name, 'name'],
			['Keeps alive', root => size(root.bytes)],
			['Share', root => [percent(root.bytes, bytes), bar(root.bytes, bytes)]],
		], roots, 8),
		rootCount > roots.length &&
			make('p.cut', `This table is cut: the report holds the first ${roots.length} of ${number(rootCount)}.`),
		...lists.flatMap(list => list.elements));
}

function scopesSection() {
	function drawName(scope) {
		const name = make('span', scope.name, scope.type && make('span.place', ` ${scope.type}`));

		name.style.marginLeft = `${Math.min(scope.depth, 16)}em`;
		return name;
	}

	const drawMetric = ([name, { sum }]) => `${name} ${number(sum)}`;

	return data.scopes.length > 0 && section('scopes', 'Scopes', '', ...table([
		['Scope', drawName, 'name'],
		['Count', scope => number(scope.count)],
		['Time', scope => duration(scope.time_ns)],
		['Allocated', scope => size(scope.bytes_allocated)],
		['Freed', scope => size(scope.bytes_freed)],
		['Peak', scope => size(scope.peak_bytes)],
		['Leaked', scope => lost(scope.leaked_bytes)],
		['Metrics', scope => Object.entries(scope.metrics).map(drawMetric).join(', '), 'text'],
	], data.scopes));
}

function kindsSection() {
	return data.objects.length > 0 && section('kinds', 'Kinds of object', '', ...table([
		['Kind', object => object.kind, 'name'],
		['Created', object => number(object.created)],
		['Destroyed', object => number(object.destroyed)],
		['Live', object => number(object.live)],
		['Peak', object => number(object.peak)],
		['Live bytes', object => size(object.live_bytes)],
		['Peak bytes', object => size(object.peak_bytes)],
	], [...data.objects].sort((left, right) => right.live - left.live)));
}

function poolsSection() {
	return data.pools.length > 0 && section('pools', 'Pools', '', ...table([
		['Pool', pool => pool.name, 'name'],
		['Allocated', pool => number(pool.allocations)],
		['Freed', pool => number(pool.frees)],
		['Live', pool => number(pool.live)],
		['Peak', pool => number(pool.peak)],
		['Live bytes', pool => size(pool.live_bytes)],
		['Peak bytes', pool => size(pool.peak_bytes)],
	], [...data.pools].sort((left, right) => right.live - left.live)));
}

function heapRemarks() {
	const { allocator, guards } = data;

	return [
		allocator.resident_bytes && `Allocator (${allocator.name}): ${size(allocator.in_use_bytes)} in use, ` +
			`${size(allocator.resident_bytes)} resident, ${percent(allocator.fragmentation, 1)} fragmentation.`,
		guards.guarded + guards.unguarded &&
			`${count(guards.guarded, 'block')} guarded, ${number(guards.unguarded)} unguarded.`,
	].filter(Boolean).join(' ');
}

function processesSection() {
	const lostBy = ({ totals }) => totals.definite.bytes + totals.indirect.bytes;
	const isUnchecked = process => process.state !== 'checked';
	const ordered = data.processes.map((process, position) => ({ ...process, position })).sort((left, right) =>
		right.gated - left.gated || isUnchecked(right) - isUnchecked(left) || lostBy(right) - lostBy(left));

	function drawCommand({ command }) {
		const text = command.join(' ');

		return text.length > LONGEST_COMMAND ? `${text.slice(0, LONGEST_COMMAND)}…` : text;
	}

	function drawState(process) {
		const ending = process.signal ? `signal ${process.signal}`
			: process.exit_status !== null && `exit ${process.exit_status}`;

		return [
			make('span', { title: `Because ${process.gated_because}` },
				[process.state, ending, !process.gated && 'not gated'].filter(Boolean).join(', ')),
			process.reason && make('div.place', process.reason),
		];
	}

	function drawPeak({ position, heap }) {
		const profile = data.profiles.find(each => each.process === position);

		return profile && heap.peak_bytes
			? view.link('a', 'flame', { profile: profileKey(profile), measure: 'peak', span: '', zoom: '' },
				size(heap.peak_bytes))
			: size(heap.peak_bytes);
	}

	function drawLost(process) {
		const figure = isUnchecked(process) ? '–' : lost(lostBy(process));

		return process.gated && lostBy(process) && data.lists.leaks.cards.length > 1
			? view.link('a', 'filters', { process: processName(process.position) }, figure) : figure;
	}

	return ordered.length > 0 && section('processes', 'Processes', heapRemarks(), ...table([
		['Command', drawCommand, 'name'],
		['Pid', process => process.pid],
		['Parent', process => process.parent],
		['State', drawState, 'text'],
		['Allocations', process => number(process.heap.allocations)],
		['Peak', drawPeak],
		['Lost', drawLost],
	], ordered));
}
