#include "runtime/scan/python_garbage.h"

#include "runtime/os/fault.h"
#include "runtime/record/keep.h"
#include "runtime/scan/seen_leaks.h"
#include "runtime/unwind/python/objects.h"
#include "runtime/unwind/python/origin.h"

/* So many references too many are no oversight of the shutdown, unless it has dropped a daemon thread's frames. */
enum { LEAST_REPEATED = 5 };

enum status { UNDECIDED, LEAKED, GARBAGE };

struct unreached {
	struct block block;
	struct python_object object;
	uint32_t references; /* from other such blocks; for an object, only those to its address */
	enum status status;
	bool is_shutdown_remnant;
};

struct analysis {
	struct marker *marker;
	struct vector blocks;  /* of struct unreached */
	struct map positions;  /* in `blocks`, plus 1, by address */
	struct vector waiting; /* of struct unreached *: their status has yet to be passed on */
	bool has_shut_down;
	const struct unreached *holder;
	void (*visit)(struct analysis *analysis, struct unreached *target, uintptr_t pointer);
};

/* Only the frames inside the innermost Python frame count. */
static bool is_from_users_code(context_id site)
{
	for (context_id id = tree_node(tree_native_site(site))->parent; id && !keep_is_loop(tree_node(id)->frame);
	     id = tree_node(id)->parent) {
		const struct module *module = modules_by_id(frames_describe(tree_node(id)->frame).module);

		if (module && !python_objects_is_interpreter(module) && !(module->facts.flags & MODULE_LEAKTRACE) &&
		    python_origin_of(module->path) == ORIGIN_USER)
			return true;
	}
	return false;
}

static bool is_shutdown_remnant(const struct unreached *entry)
{
	context_id site = entry->block.site;

	return (entry->object.address || python_objects_is_interpreter(modules_by_id(tree_caller_of(site).module))) &&
	       !is_from_users_code(site);
}

static void note_earlier_leak(uintptr_t address, void *data)
{
	struct analysis *analysis = data;
	uint64_t position = map_get(&analysis->positions, address);

	if (position)
		((struct unreached *)analysis->blocks.items)[position - 1].is_shutdown_remnant = false;
}

static void list_if_unreached(struct block *block, void *data)
{
	struct analysis *analysis = data;

	if (!tree_is_own(block->site) || marker_has_counted(block))
		return;
	struct unreached *entry = VECTOR_PUSH(&analysis->blocks, struct unreached);

	if (entry) {
		*entry = (struct unreached){ *block, python_object_in(block) };
		entry->is_shutdown_remnant = analysis->has_shut_down && is_shutdown_remnant(entry);
		map_put(&analysis->positions, block->address, analysis->blocks.count);
	}
}

static void scan_holder(void *data)
{
	struct analysis *analysis = data;
	const struct block_index *index = &analysis->marker->index;
	const struct block *holder = &analysis->holder->block;

	for (size_t offset = 0; offset + sizeof(uintptr_t) <= holder->size; offset += sizeof(uintptr_t)) {
		uintptr_t word = *(const any_word *)(holder->address + offset);
		struct block block;

		if (!range_holds(index->span, word) || !block_index_may_find(index, word) ||
		    !block_index_find(index, word, &block))
			continue;
		uint64_t position = map_get(&analysis->positions, block.address);
		struct unreached *target = position ? (struct unreached *)analysis->blocks.items + position - 1 : NULL;

		if (target && !(target->object.is_collected && word < target->object.address))
			analysis->visit(analysis, target, word);
	}
}

static void visit_targets(struct analysis *analysis, const struct unreached *holder,
			  void (*visit)(struct analysis *analysis, struct unreached *target, uintptr_t pointer))
{
	analysis->holder = holder;
	analysis->visit = visit;
	fault_try(scan_holder, analysis);
}

static void count_reference(struct analysis *analysis, struct unreached *target, uintptr_t pointer)
{
	target->references +=
		target->object.address ? align_down(pointer, 4) == target->object.address : target != analysis->holder;
}

static void decide(struct analysis *analysis, struct unreached *entry, enum status status)
{
	struct unreached **waiting = entry->status ? NULL : VECTOR_PUSH(&analysis->waiting, struct unreached *);

	if (waiting) {
		entry->status = status;
		*waiting = entry;
	}
}

static void inherit_status(struct analysis *analysis, struct unreached *target, uintptr_t pointer)
{
	(void)pointer;
	decide(analysis, target, analysis->holder->status);
}

/* Gives a status to the undecided blocks that are chosen, and to all that they lead to. */
static void propagate(struct analysis *analysis, bool (*is_chosen)(const struct unreached *entry), enum status status)
{
	VECTOR_EACH (struct unreached, entry, &analysis->blocks)
		if (is_chosen(entry))
			decide(analysis, entry, status);
	while (analysis->waiting.count)
		visit_targets(analysis, ((struct unreached **)analysis->waiting.items)[--analysis->waiting.count],
			      inherit_status);
}

static bool is_immortal(const struct unreached *entry)
{
	return entry->object.is_immortal;
}

static bool is_unexplained(const struct unreached *entry)
{
	if (entry->is_shutdown_remnant)
		return python_objects.has_users_extension && python_objects.has_ended_alone &&
		       entry->object.references >= entry->references + LEAST_REPEATED;
	return entry->object.address ? entry->object.references > entry->references : !entry->references;
}

static bool is_garbage(const struct unreached *entry)
{
	return entry->object.is_collected || entry->is_shutdown_remnant;
}

void python_garbage_keep(struct marker *marker)
{
	struct analysis analysis = { marker };

	if (!python_objects.are_tracked || marker_has_reached_all(marker))
		return;
	analysis.has_shut_down = python_objects_has_shut_down();
	blocks_each(BLOCKS_OWN, list_if_unreached, &analysis);
	seen_leaks_each(note_earlier_leak, &analysis);
	VECTOR_EACH (struct unreached, entry, &analysis.blocks)
		visit_targets(&analysis, entry, count_reference);
	propagate(&analysis, is_immortal, GARBAGE);
	propagate(&analysis, is_unexplained, LEAKED);
	propagate(&analysis, is_garbage, GARBAGE);
	retention_set_root(marker->retention, (struct trace_root){ .kind = ROOT_UNTRACKED });
	VECTOR_EACH (struct unreached, entry, &analysis.blocks)
		if (entry->status == GARBAGE)
			marker_keep_alone(marker, &entry->block);
	vector_free(&analysis.blocks);
	vector_free(&analysis.waiting);
	map_free(&analysis.positions);
}
