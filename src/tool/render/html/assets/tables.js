/* The sections that are tables: scopes, objects, pools and processes. */
/* global make, number, count, size, duration, section, table, card, stackList, frameName, inPortions */
/* exported scopesSection, objectsSection, poolsSection, processesSection */

function lost(bytes) {
	return make(bytes ? 'span.lost' : 'span', size(bytes));
}

function scopesSection({ scopes }) {
	function drawName(scope) {
		const name = make('span', scope.name, scope.type && make('span.place', ` ${scope.type}`));

		name.style.marginLeft = `${Math.min(scope.depth, 16)}em`;
		return name;
	}

	const drawMetric = ([name, { sum }]) => `${name} ${number(sum)}`;

	return scopes.length > 0 && section('scopes', 'Scopes', '', ...table([
		['Scope', drawName, 'name'],
		['Count', scope => number(scope.count)],
		['Time', scope => duration(scope.time_ns)],
		['Allocated', scope => size(scope.bytes_allocated)],
		['Freed', scope => size(scope.bytes_freed)],
		['Peak', scope => size(scope.peak_bytes)],
		['Leaked', scope => lost(scope.leaked_bytes)],
		['Metrics', scope => Object.entries(scope.metrics).map(drawMetric).join(', '), 'text'],
	], scopes));
}

function objectsSection({ objects }) {
	const list = make('div');
	const findings = objects.flatMap(({ kind, survivors, unknown }) => [
		...survivors.map(finding => ({ ...finding, kind, fate: 'Not destroyed' })),
		...unknown.map(finding => ({ ...finding, kind, fate: 'Destroyed, but unknown' })),
	]);
	const drawFinding = ({ kind, fate, stack, count: amount }) => card('warning', fate,
		stack.length ? `${kind} in ${frameName(stack[0])}` : kind, count(amount, 'object'), false,
		() => [stackList(stack)]);

	return objects.length > 0 && section('objects', 'Objects', '', ...table([
		['Kind', object => object.kind, 'name'],
		['Created', object => number(object.created)],
		['Destroyed', object => number(object.destroyed)],
		['Live', object => number(object.live)],
		['Peak', object => number(object.peak)],
		['Live bytes', object => size(object.live_bytes)],
	], objects), list, inPortions(list, findings, drawFinding, 10));
}

function poolsSection({ pools }) {
	return pools.length > 0 && section('pools', 'Pools', '', ...table([
		['Pool', pool => pool.name, 'name'],
		['Allocated', pool => number(pool.allocations)],
		['Freed', pool => number(pool.frees)],
		['Live', pool => number(pool.live)],
		['Peak', pool => number(pool.peak)],
		['Live bytes', pool => size(pool.live_bytes)],
		['Peak bytes', pool => size(pool.peak_bytes)],
	], pools));
}

function processesSection({ processes }) {
	const lostBy = ({ totals }) => totals.definite.bytes + totals.indirect.bytes;
	const ordered = [...processes].sort((left, right) => right.gated - left.gated || lostBy(right) - lostBy(left));

	function drawState(process) {
		const ending = process.signal ? `signal ${process.signal}`
			: process.exit_status !== null && `exit ${process.exit_status}`;

		return make('span', { title: process.reason || `Because ${process.gated_because}` },
			[process.state, ending, !process.gated && 'not gated'].filter(Boolean).join(', '));
	}

	return processes.length > 0 && section('processes', 'Processes', '', ...table([
		['Pid', process => process.pid],
		['Parent', process => process.parent],
		['Command', process => process.command.join(' ').slice(0, 300), 'name'],
		['State', drawState, 'text'],
		['Allocations', process => number(process.heap.allocations)],
		['Peak', process => size(process.heap.peak_bytes)],
		['Lost', process => process.state === 'checked' ? lost(lostBy(process)) : '–'],
	], ordered));
}
