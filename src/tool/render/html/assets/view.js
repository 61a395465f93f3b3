/*
 * The report, and what the reader has chosen to see of it. The choices live in the address, so that any view can be
 * linked to: "#leaks&function=parse" is a place on the page, followed by settings.
 */
/* global make */
/* exported data, view, processName */

const data = JSON.parse(document.getElementById('report').textContent);

function processName(position) {
	const { executable, pid } = data.processes[position];

	return `${executable.split('/').pop()} (pid ${pid})`;
}

class View {
	constructor() {
		this.watchers = [];
		this.revealers = new Map();
		this.read();
		window.addEventListener('hashchange', () => this.follow());
	}

	read() {
		const [, place, settings] = /^#?(?:([^&=]*)(?:&|$))?(.*)/.exec(location.hash);

		this.place = place || '';
		this.settings = new URLSearchParams(settings);
	}

	get(key) {
		return this.settings.get(key) || '';
	}

	/* Calls `update` now, and whenever one of these settings changes. */
	watch(keys, update) {
		const state = () => JSON.stringify(keys.map(key => this.get(key)));

		this.watchers.push({ state, update, seen: state() });
		update();
	}

	notify() {
		for (const watcher of this.watchers) {
			if (watcher.seen !== watcher.state()) {
				watcher.seen = watcher.state();
				watcher.update();
			}
		}
	}

	/* Without `changes`, all settings are dropped. */
	address(place, changes) {
		const settings = new URLSearchParams(changes ? this.settings : '');

		for (const [key, value] of Object.entries(changes || {})) {
			if (value)
				settings.set(key, value);
			else
				settings.delete(key);
		}
		return `#${[place, settings.toString()].filter(Boolean).join('&')}`;
	}

	/* For a control within `place`: the page does not scroll. */
	set(place, changes) {
		history.replaceState(null, '', this.address(place, changes));
		this.read();
		this.notify();
	}

	/* `reveal` returns the element of a place that may not be drawn yet. */
	offer(place, reveal) {
		this.revealers.set(place, reveal);
	}

	follow() {
		this.read();
		this.notify();

		const reveal = this.revealers.get(this.place);
		const element = reveal ? reveal() : document.getElementById(this.place);

		document.querySelectorAll('.linked').forEach(each => each.classList.remove('linked'));
		if (element) {
			element.classList.add('linked');
			element.scrollIntoView();
		}
	}

	/* The settings that it keeps are those of the moment when it is used. */
	link(selector, place, changes, ...children) {
		const refresh = () => link.setAttribute('href', this.address(place, changes));
		const link = make(selector, { onpointerenter: refresh, onfocus: refresh }, ...children);

		link.addEventListener('click', () => {
			refresh();
			if (link.hash === location.hash)
				this.follow();
		});
		refresh();
		return link;
	}
}

const view = new View();
