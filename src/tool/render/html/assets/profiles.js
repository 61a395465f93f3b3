/* The choice of the process whose profile the timeline and the flame graph show. */
/* global make, number, size, data, view, processName */
/* exported profileKey, chosenProfile, ProfileChooser, profilesCut */

/* A pid may recur, after an exec or on another machine. */
function profileKey({ process }) {
	const { pid } = data.processes[process];
	const first = data.profiles.find(profile => data.processes[profile.process].pid === pid);

	return first.process === process ? String(pid) : `${pid}.${process}`;
}

/* Undefined stands for all processes. */
function chosenProfile() {
	return data.profiles.length === 1 ? data.profiles[0]
		: data.profiles.find(profile => profileKey(profile) === view.get('profile'));
}

function profilesCut() {
	const traced = data.processes.filter(process => process.gated && process.allocator.name).length;

	return traced > data.profiles.length && make('p.cut', `The choice of process is cut: it has ${
		number(data.profiles.length)} of ${number(traced)}, those with the highest peaks and the largest leaks.`);
}

class ProfileChooser {
	constructor(place, offersAll) {
		const option = profile => make('option', { value: profileKey(profile) },
			`${processName(profile.process)}, peak ${size(data.processes[profile.process].heap.peak_bytes)}`);

		this.all = make('option', { value: '' }, 'All processes');
		this.element = make('select', {
			'aria-label': 'Process',
			hidden: data.profiles.length < 2,
			onchange: () => view.set(place, { profile: this.element.value, span: '', zoom: '' }),
		}, offersAll && this.all, data.profiles.map(option));
	}

	show(profile) {
		this.element.value = profile ? profileKey(profile) : '';
	}
}
