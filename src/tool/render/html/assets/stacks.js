/* Draws the stacks of stacks.c, which has chosen the frames to mark and to fold. */
/* global make, count, data */
/* exported originOf, frameText, originText, sourceLine, stackList */

function originOf(position) {
	const stack = data.stacks[position];

	return stack && data.frames[stack.frames[stack.origin]];
}

function frameText(frame) {
	return frame.place ? `${frame.name} (${frame.place})` : frame.name;
}

function originText(position) {
	const frame = originOf(position);

	return frame ? frameText(frame) : 'an unknown function';
}

function sourceLine(frame) {
	return frame && frame.source && make('code.source', make('span.line', frame.line), frame.source);
}

function frameRow(stack, at) {
	const frame = data.frames[stack.frames[at]];
	const style = at === stack.origin ? '.marked' : frame.system && stack.has_own_code ? '.system' : '';

	return make(`li${style}`, make('span.function', { title: frame.function || false }, frame.name), ' ',
		make('span.place', { title: frame.library || false }, frame.place, frame.note && ` (${frame.note})`),
		stack.quoted.includes(at) && sourceLine(frame));
}

function foldText(stack, [first, length, period]) {
	if (period)
		return `the ${period === 1 ? 'frame' : `${period} frames`} above, ${count(length / period, 'more time')}`;
	return first === stack.test_length ? `${count(length, 'frame')} of the test framework`
		: count(length, 'library frame');
}

function foldRow(stack, fold) {
	const [first, length] = fold;
	const rows = () => Array.from({ length }, (_, index) => frameRow(stack, first + index));
	const text = foldText(stack, fold);
	const row = make('li.fold',
		make('button', { type: 'button', onclick: () => row.replaceWith(...rows()) }, `… ${text}`));

	return row;
}

function stackList(position) {
	const stack = data.stacks[position];
	const folds = new Map(stack.folds.map(fold => [fold[0], fold]));
	const rows = [];

	for (let at = 0; at < stack.frames.length; at += folds.has(at) ? folds.get(at)[1] : 1)
		rows.push(folds.has(at) ? foldRow(stack, folds.get(at)) : frameRow(stack, at));
	return make('ol.stack', rows, stack.end && make('li.system', `… ${stack.end}`));
}
