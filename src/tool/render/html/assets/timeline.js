/* The live heap over time. */
/* global make, makeSvg, size, count, duration, section */
/* exported timelineSection */

const CHART = { width: 1100, height: 220, left: 76, right: 16, top: 12, bottom: 26 };
const TICKS = 4;

/* A multiple of a power of two, so that the labels are round in KiB and MiB. */
function roundScale(bytes) {
	const step = 2 ** Math.max(Math.floor(Math.log2(bytes / TICKS)) - 2, 0);

	return Math.max(Math.ceil(bytes / TICKS / step), 1) * step * TICKS;
}

function timelineAxes(x, y, lastTime, scale) {
	const parts = [];

	for (let tick = 0; tick <= TICKS; tick++) {
		const bytes = scale * tick / TICKS;
		const time = lastTime * tick / TICKS;

		parts.push(
			makeSvg('line', { class: 'grid', x1: x(0), x2: x(lastTime), y1: y(bytes), y2: y(bytes) }),
			makeSvg('text', { x: x(0) - 8, y: y(bytes) + 4, 'text-anchor': 'end' }, size(bytes)),
			makeSvg('text', { x: x(time), y: CHART.height - 6, 'text-anchor': tick === TICKS ? 'end' : 'middle' },
				tick ? duration(time) : '0'));
	}
	return parts;
}

function timelineChart(moments, status) {
	const lastTime = moments[moments.length - 1].time || 1;
	const peak = moments.reduce((best, moment, index) => moment.bytes > moments[best].bytes ? index : best, 0);
	const scale = roundScale(moments[peak].bytes);
	const x = time => CHART.left + (CHART.width - CHART.left - CHART.right) * time / lastTime;
	const y = bytes => CHART.height - CHART.bottom - (CHART.height - CHART.top - CHART.bottom) * bytes / scale;
	/* The heap stays as it is between two moments. */
	const line = `M${x(0)},${y(0)}${moments.map(moment => `H${x(moment.time)}V${y(moment.bytes)}`).join('')}`;
	const marker = makeSvg('circle', { r: 4.5 });
	const chart = makeSvg('svg', {
		class: 'timeline',
		viewBox: `0 0 ${CHART.width} ${CHART.height}`,
		tabindex: 0,
		role: 'slider',
		'aria-label': 'Live heap over time',
		'aria-valuemin': 0,
		'aria-valuemax': moments.length - 1,
		onmousemove: onPointer,
		onmouseleave: () => mark(peak),
		onkeydown: onKey,
	}, timelineAxes(x, y, lastTime, scale), makeSvg('path', { class: 'area', d: `${line}V${y(0)}Z` }),
	makeSvg('path', { class: 'line', d: line }), marker);
	let marked = peak;

	function mark(index) {
		marked = Math.min(Math.max(index, 0), moments.length - 1);

		const { time, bytes, blocks } = moments[marked];

		marker.setAttribute('cx', x(time));
		marker.setAttribute('cy', y(bytes));
		status.replaceChildren(make('strong', size(bytes)),
			` in ${count(blocks, 'block')} at ${duration(time)}${marked === peak ? ', the peak' : ''}`);
		chart.setAttribute('aria-valuenow', marked);
		chart.setAttribute('aria-valuetext', status.textContent);
	}

	function onPointer(event) {
		const bounds = chart.getBoundingClientRect();
		const position = (event.clientX - bounds.left) * CHART.width / bounds.width;

		mark(moments.filter(moment => x(moment.time) <= position).length - 1);
	}

	function onKey(event) {
		const wanted = { ArrowLeft: marked - 1, ArrowRight: marked + 1, Home: 0, End: moments.length - 1 }[event.key];

		if (wanted !== undefined) {
			event.preventDefault();
			mark(wanted);
		}
	}

	mark(peak);
	return chart;
}

function timelineSection({ timeline, processes }) {
	const status = make('p.status', { id: 'timeline-status' });

	return timeline.moments.length > 1 && section('timeline', 'Timeline',
		processes.length > 1 && `The live heap of pid ${timeline.pid}, which had the highest peak.`,
		make('div.panel', status, timelineChart(timeline.moments, status)));
}
