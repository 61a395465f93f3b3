/* The live heap of one process over time, on which a span can be chosen. */
/* global make, makeSvg, size, count, duration, section, data, view, chosenProfile, ProfileChooser, profilesCut */
/* global chosenSpan, GrowthList */
/* exported timelineSection */

const CHART = { height: 220, left: 72, right: 10, top: 12, bottom: 26 };
const SIZE_TICKS = 4;
const TIME_TICK_PIXELS = 90;
const KEY_STEPS = 50;
const LEAST_DRAG = 4;

/* A multiple of a power of two, so that the labels are round in KiB and MiB. */
function roundScale(bytes) {
	const step = 2 ** Math.max(Math.floor(Math.log2(bytes / SIZE_TICKS)) - 2, 0);

	return Math.max(Math.ceil(bytes / SIZE_TICKS / step), 1) * step * SIZE_TICKS;
}

/* 1, 2 or 5 times a power of ten, in the unit in which it will be shown. */
function roundTime(least) {
	const unit = [3.6e12, 6e10].find(each => least >= each / 2) || 1;
	const power = 10 ** Math.floor(Math.log10(Math.max(least / unit, 1)));

	return unit * power * [1, 2, 5, 10].find(factor => unit * power * factor >= least);
}

class Timeline {
	constructor() {
		this.status = make('p.status', { id: 'timeline-status' });
		this.chooser = new ProfileChooser('timeline', false);
		this.growth = new GrowthList();
		this.marker = makeSvg('circle', { r: 4.5 });
		this.band = makeSvg('rect', { class: 'band', y: CHART.top, height: CHART.height - CHART.top - CHART.bottom });
		this.chart = makeSvg('svg', {
			class: 'timeline',
			height: CHART.height,
			tabindex: 0,
			role: 'slider',
			'aria-label': 'Live heap over time',
			'aria-valuemin': 0,
			onpointerdown: event => this.startDrag(event),
			onpointermove: event => this.move(event),
			onpointerup: event => this.endDrag(event),
			onpointercancel: () => this.showSpan(),
			onpointerleave: () => this.markPeak(),
			onkeydown: event => this.onKey(event),
		});
		view.watch(['profile'], () => this.show(chosenProfile() || data.profiles[0]));
		view.watch(['profile', 'span'], () => this.showSpan());
		new ResizeObserver(() => this.draw()).observe(this.chart);
	}

	show(profile) {
		this.profile = profile;
		this.moments = [{ time: 0, bytes: 0, blocks: 0 }];
		for (let at = 0; at < profile.moments.length; at += 3) {
			const [time, bytes, blocks] = profile.moments.slice(at, at + 3);

			this.moments.push({ time, bytes, blocks });
		}
		this.lastTime = this.moments.reduce((last, moment) => Math.max(last, moment.time), profile.duration) || 1;
		this.peak = this.moments.reduce((best, moment) => moment.bytes > best.bytes ? moment : best);
		this.scale = roundScale(this.peak.bytes);
		this.chooser.show(profile);
		this.chart.setAttribute('aria-valuemax', this.lastTime);
		this.draw();
	}

	x(time) {
		return CHART.left + this.plotWidth * Math.min(time / this.lastTime, 1);
	}

	y(bytes) {
		return CHART.height - CHART.bottom - (CHART.height - CHART.top - CHART.bottom) * bytes / this.scale;
	}

	axes() {
		const step = roundTime(this.lastTime * TIME_TICK_PIXELS / this.plotWidth);
		const parts = [];

		for (let bytes = 0; bytes <= this.scale; bytes += this.scale / SIZE_TICKS) {
			const y = this.y(bytes);

			parts.push(makeSvg('line', { class: 'grid', x1: CHART.left, x2: this.x(this.lastTime), y1: y, y2: y }),
				makeSvg('text', { x: CHART.left - 8, y: y + 4, 'text-anchor': 'end' }, size(bytes)));
		}
		for (let time = 0; time <= this.lastTime; time += step) {
			const x = this.x(time);
			const anchor = this.x(this.lastTime) - x < 20 ? 'end' : 'middle';

			parts.push(makeSvg('line', { class: 'grid', x1: x, x2: x, y1: this.y(0), y2: this.y(0) + 5 }),
				makeSvg('text', { x, y: CHART.height - 6, 'text-anchor': anchor }, time ? duration(time) : '0'));
		}
		return parts;
	}

	/* It is drawn in pixels, so that the labels keep their size on a narrow page. */
	draw() {
		this.plotWidth = Math.max(this.chart.getBoundingClientRect().width - CHART.left - CHART.right, 100);

		/* The heap stays as it is between two moments. */
		const steps = this.moments.map(moment => `H${this.x(moment.time)}V${this.y(moment.bytes)}`).join('');
		const line = `M${this.x(0)},${this.y(0)}${steps}H${this.x(this.lastTime)}`;

		this.chart.replaceChildren(...this.axes(), this.band,
			makeSvg('path', { class: 'area', d: `${line}V${this.y(0)}Z` }), makeSvg('path', { class: 'line', d: line }),
			this.marker);
		this.drawBand(chosenSpan(this.profile));
		this.markPeak();
	}

	drawBand(span) {
		const [left, right] = span ? span.map(edge => this.x(edge * this.profile.growth.interval)) : [0, 0];

		this.band.setAttribute('x', left);
		this.band.setAttribute('width', right - left);
	}

	showSpan() {
		this.dragStart = undefined;
		this.drawBand(chosenSpan(this.profile));
		this.growth.show(this.profile, this.lastTime);
	}

	/* Growth is recorded by intervals, so a span's ends move to the nearest of their boundaries. */
	spanBetween(one, other) {
		const { interval } = this.profile.growth;
		const edge = time => time >= this.lastTime ? Math.floor(time / interval) + 1 : Math.round(time / interval);
		const from = Math.min(edge(Math.min(one, other)), edge(this.lastTime) - 1);

		return [from, Math.max(edge(Math.max(one, other)), from + 1)];
	}

	choose(one, other) {
		const times = this.spanBetween(one, other).map(edge => edge * this.profile.growth.interval);

		view.set('timeline', { span: times.join('-') });
	}

	mark(time, { bytes, blocks }, remark = '') {
		this.time = time;
		this.marker.setAttribute('cx', this.x(time));
		this.marker.setAttribute('cy', this.y(bytes));
		this.status.replaceChildren(make('strong', size(bytes)),
			` in ${count(blocks, 'block')} at ${duration(time)}${remark}`);
		this.chart.setAttribute('aria-valuenow', time);
		this.chart.setAttribute('aria-valuetext', this.status.textContent);
	}

	markPeak() {
		this.mark(this.peak.time, this.peak, ', the peak');
	}

	markTime(time) {
		this.mark(time, this.moments.filter(moment => moment.time <= time).pop());
	}

	within(time) {
		return Math.min(Math.max(time, 0), this.lastTime);
	}

	timeOf(event) {
		const offset = event.clientX - this.chart.getBoundingClientRect().left - CHART.left;

		return this.within(this.lastTime * offset / this.plotWidth);
	}

	startDrag(event) {
		if (this.profile.growth && event.button === 0) {
			this.dragStart = this.timeOf(event);
			this.chart.setPointerCapture(event.pointerId);
		}
	}

	move(event) {
		this.markTime(this.timeOf(event));
		if (this.dragStart !== undefined)
			this.drawBand(this.spanBetween(this.dragStart, this.time));
	}

	endDrag(event) {
		const [start, end] = [this.dragStart, this.timeOf(event)];

		if (start === undefined)
			return;
		if (Math.abs(this.x(end) - this.x(start)) < LEAST_DRAG)
			view.set('timeline', { span: '' });
		else
			this.choose(start, end);
		this.showSpan();
	}

	onKey(event) {
		const step = this.lastTime / KEY_STEPS;
		const times = { ArrowLeft: this.time - step, ArrowRight: this.time + step, Home: 0, End: this.lastTime };
		const wanted = times[event.key];

		if (event.key === 'Escape')
			view.set('timeline', { span: '' });
		if (wanted === undefined || event.altKey || event.ctrlKey || event.metaKey)
			return;
		event.preventDefault();
		if (!event.shiftKey)
			this.anchor = undefined;
		else if (this.anchor === undefined)
			this.anchor = this.time;
		this.markTime(this.within(wanted));
		if (event.shiftKey && this.profile.growth)
			this.choose(this.anchor, this.time);
	}
}

function timelineSection() {
	const timeline = data.profiles.some(profile => profile.moments.some((field, at) => at % 3 === 1 && field)) &&
		new Timeline();

	return timeline && section('timeline', 'Timeline', '',
		make('div.panel', make('div.toolbar', timeline.status, timeline.chooser.element), timeline.chart),
		profilesCut(), timeline.growth.element);
}
