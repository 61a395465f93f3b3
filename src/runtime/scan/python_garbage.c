#include "runtime/scan/python_garbage.h"

#include "runtime/os/fault.h"
#include "runtime/record/keep.h"
#include "runtime/scan/seen_leaks.h"
#include "runtime/unwind/python/objects.h"
#include "runtime/unwind/python/origin.h"

/* So many references too many are no oversight of the shutdown, unless it has dropped a daemon thread's frames. */
enum { LEAST_REPEATED = 5 };

enum fate { UNDECIDED, LEAKED, GARBAGE };

struct unreached {
	struct block block;
	struct python_object object;
	uint32_t references; /* from other such blocks; for an object, only those to its address */
	enum fate fate;
	bool is_left_behind;
};

struct survey {
	struct marker *marker;
	struct vector blocks;  /* of struct unreached */
	struct map positions;  /* in `blocks`, plus 1, by address */
	struct vector waiting; /* of struct unreached *: their fate has yet to be passed on */
	bool has_shut_down;
	const struct unreached *holder;
	void (*visit)(struct survey *survey, struct unreached *target, uintptr_t pointer);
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

static bool is_left_behind(const struct unreached *entry)
{
	context_id site = entry->block.site;

	return (entry->object.address || python_objects_is_interpreter(modules_by_id(tree_caller_of(site).module))) &&
	       !is_from_users_code(site);
}

static void note_earlier_leak(uintptr_t address, void *data)
{
	struct survey *survey = data;
	uint64_t position = map_get(&survey->positions, address);

	if (position)
		((struct unreached *)survey->blocks.items)[position - 1].is_left_behind = false;
}

static void list_if_unreached(struct block *block, void *data)
{
	struct survey *survey = data;

	if (!tree_is_own(block->site) || marker_has_counted(block))
		return;
	struct unreached *entry = VECTOR_PUSH(&survey->blocks, struct unreached);

	if (entry) {
		*entry = (struct unreached){ *block, python_object_in(block) };
		entry->is_left_behind = survey->has_shut_down && is_left_behind(entry);
		map_put(&survey->positions, block->address, survey->blocks.count);
	}
}

static void sweep_holder(void *data)
{
	struct survey *survey = data;
	const struct block_index *index = &survey->marker->index;
	const struct block *holder = &survey->holder->block;

	for (size_t offset = 0; offset + sizeof(uintptr_t) <= holder->size; offset += sizeof(uintptr_t)) {
		uintptr_t word = *(const any_word *)(holder->address + offset);
		struct block block;

		if (!range_holds(index->span, word) || !block_index_may_find(index, word) ||
		    !block_index_find(index, word, &block))
			continue;
		uint64_t position = map_get(&survey->positions, block.address);
		struct unreached *target = position ? (struct unreached *)survey->blocks.items + position - 1 : NULL;

		if (target && !(target->object.is_collected && word < target->object.address))
			survey->visit(survey, target, word);
	}
}

static void visit_targets(struct survey *survey, const struct unreached *holder,
			  void (*visit)(struct survey *survey, struct unreached *target, uintptr_t pointer))
{
	survey->holder = holder;
	survey->visit = visit;
	fault_try(sweep_holder, survey);
}

static void count_reference(struct survey *survey, struct unreached *target, uintptr_t pointer)
{
	target->references +=
		target->object.address ? align_down(pointer, 4) == target->object.address : target != survey->holder;
}

static void decide(struct survey *survey, struct unreached *entry, enum fate fate)
{
	struct unreached **waiting = entry->fate ? NULL : VECTOR_PUSH(&survey->waiting, struct unreached *);

	if (waiting) {
		entry->fate = fate;
		*waiting = entry;
	}
}

static void share_fate(struct survey *survey, struct unreached *target, uintptr_t pointer)
{
	(void)pointer;
	decide(survey, target, survey->holder->fate);
}

/* Gives a fate to the undecided blocks that are chosen, and to all that they lead to. */
static void spread(struct survey *survey, bool (*is_chosen)(const struct unreached *entry), enum fate fate)
{
	VECTOR_EACH (struct unreached, entry, &survey->blocks)
		if (is_chosen(entry))
			decide(survey, entry, fate);
	while (survey->waiting.count)
		visit_targets(survey, ((struct unreached **)survey->waiting.items)[--survey->waiting.count],
			      share_fate);
}

static bool is_immortal(const struct unreached *entry)
{
	return entry->object.is_immortal;
}

static bool is_unexplained(const struct unreached *entry)
{
	if (entry->is_left_behind)
		return python_objects.has_users_extension && python_objects.has_ended_alone &&
		       entry->object.references >= entry->references + LEAST_REPEATED;
	return entry->object.address ? entry->object.references > entry->references : !entry->references;
}

static bool is_garbage(const struct unreached *entry)
{
	return entry->object.is_collected || entry->is_left_behind;
}

void python_garbage_keep(struct marker *marker)
{
	struct survey survey = { marker };

	if (!python_objects.are_tracked || marker_has_reached_all(marker))
		return;
	survey.has_shut_down = python_objects_has_shut_down();
	blocks_each(BLOCKS_OWN, list_if_unreached, &survey);
	seen_leaks_each(note_earlier_leak, &survey);
	VECTOR_EACH (struct unreached, entry, &survey.blocks)
		visit_targets(&survey, entry, count_reference);
	spread(&survey, is_immortal, GARBAGE);
	spread(&survey, is_unexplained, LEAKED);
	spread(&survey, is_garbage, GARBAGE);
	retention_set_root(marker->retention, (struct trace_root){ .kind = ROOT_UNTRACKED });
	VECTOR_EACH (struct unreached, entry, &survey.blocks)
		if (entry->fate == GARBAGE)
			marker_keep_alone(marker, &entry->block);
	vector_free(&survey.blocks);
	vector_free(&survey.waiting);
	map_free(&survey.positions);
}
