/* The tree of one flame graph, made from the calls of flame.c. A node's children are found when first needed. */
/* global data */
/* exported FlameTree, CALLS */

const CALLS = data.flame.nodes.length / 2;

function callerOf(call) {
	return data.flame.nodes[2 * call];
}

function labelOf(call) {
	return data.flame.nodes[2 * call + 1];
}

class FlameNode {
	/* What `contents` are is up to the tree. */
	constructor(tree, parent, label, total, contents) {
		Object.assign(this, { tree, parent, label, total, contents });
		this.depth = parent ? parent.depth + 1 : 0;
	}

	/* Largest first. */
	get children() {
		this.found = this.found || this.tree.childrenOf(this)
			.sort((left, right) => right.total - left.total || left.label - right.label);
		return this.found;
	}

	/* The labels from below the root down to this node. */
	get path() {
		return this.parent ? [...this.parent.path, this.label] : [];
	}

	holds(other) {
		while (other.depth > this.depth)
			other = other.parent;
		return other === this;
	}

	/* Follows a path as far as it exists. */
	descend([label, ...rest]) {
		const child = label !== undefined && this.children.find(each => each.label === label);

		return child ? child.descend(rest) : this;
	}

	/* This node and those below it that have at least `least`, largest first; so each comes after its parent. */
	largest(least) {
		const found = [this];

		for (const node of found) {
			for (const child of node.children) {
				if (child.total >= least)
					found.push(child);
			}
		}
		return found.sort((left, right) => right.total - left.total || left.depth - right.depth);
	}
}

/* `bytes` has what ends in each call. */
class FlameTree {
	static of(bytes, isInverted) {
		return isInverted ? new InvertedTree(bytes) : new UprightTree(bytes);
	}

	/* The nodes nearest to the root that have one of these labels, largest first; so recursion counts once. */
	find(labels) {
		const mayLeadToOne = this.guide(labels);
		const found = [];
		const visit = node => {
			if (labels.has(node.label))
				found.push(node);
			else if (mayLeadToOne(node))
				node.children.forEach(visit);
		};

		if (labels.size)
			this.root.children.forEach(visit);
		return found.sort((left, right) => right.total - left.total);
	}
}

/* Callers first. A node's contents are its call. */
class UprightTree extends FlameTree {
	constructor(bytes) {
		super();
		this.totals = Float64Array.from(bytes);
		this.firstCallee = new Int32Array(CALLS);
		this.nextCallee = new Int32Array(CALLS);
		for (let call = CALLS - 1; call > 0; call--) {
			if (this.totals[call] > 0) {
				this.totals[callerOf(call)] += this.totals[call];
				this.nextCallee[call] = this.firstCallee[callerOf(call)];
				this.firstCallee[callerOf(call)] = call;
			}
		}
		this.root = new FlameNode(this, null, 0, this.totals[0], 0);
	}

	childrenOf(node) {
		const children = [];

		for (let call = this.firstCallee[node.contents]; call; call = this.nextCallee[call])
			children.push(new FlameNode(this, node, labelOf(call), this.totals[call], call));
		return children;
	}

	guide(labels) {
		const leads = new Uint8Array(CALLS);

		for (let call = CALLS - 1; call > 0; call--)
			leads[callerOf(call)] |= leads[call] | labels.has(labelOf(call));
		return node => leads[node.contents];
	}
}

/* The functions that allocate first. A node's contents are the next call outwards and the bytes, for each stack. */
class InvertedTree extends FlameTree {
	constructor(bytes) {
		const stacks = { calls: [...bytes.keys()].filter(call => bytes[call] > 0) };

		super();
		stacks.bytes = stacks.calls.map(call => bytes[call]);
		this.root = new FlameNode(this, null, 0, stacks.bytes.reduce((sum, each) => sum + each, 0), stacks);
	}

	childrenOf(node) {
		const children = new Map();

		node.contents.calls.forEach((call, index) => {
			if (!call)
				return;
			if (!children.has(labelOf(call)))
				children.set(labelOf(call), new FlameNode(this, node, labelOf(call), 0, { calls: [], bytes: [] }));

			const child = children.get(labelOf(call));

			child.total += node.contents.bytes[index];
			child.contents.calls.push(callerOf(call));
			child.contents.bytes.push(node.contents.bytes[index]);
		});
		return [...children.values()];
	}

	guide(labels) {
		const leads = new Uint8Array(CALLS);

		for (let call = 1; call < CALLS; call++)
			leads[call] = leads[callerOf(call)] | labels.has(labelOf(call));
		return node => node.contents.calls.some(call => leads[call]);
	}
}
