#include "runtime/engine/bad_free.h"

#include "runtime/base/process.h"
#include "runtime/base/range_set.h"
#include "runtime/blocks/guards.h"
#include "runtime/engine/bad_sizes.h"
#include "runtime/engine/operators.h"
#include "runtime/os/symbols.h"
#include "runtime/record/context.h"
#include "runtime/record/errors.h"
#include "runtime/resources/mappings.h"

enum { LONGEST_SEARCH = 64 << 20 };

void bad_free_report(struct thread *self, const struct release *release, struct trace_error error)
{
	error.stack = context_of_stack(self, release->function, release->caller);
	error.address = error.address ? error.address : release->address;
	errors_add(self, error);
}

static struct trace_error error_in_block(enum error_kind kind, const struct block *block)
{
	return (struct trace_error){ .kind = kind,
				     .place = PLACE_BLOCK,
				     .allocated = block->site,
				     .block = block->address,
				     .size = block->size };
}

/*
 * Such a module may call its own operators directly, or have them inlined; then they arrive as malloc and free. For an
 * unloaded module there is no way to tell.
 */
static bool has_own_operators(const struct module *module)
{
	return module && (!module->object || symbols_in(module->object, "_Znwm").address ||
			  symbols_in(module->object, "_ZdlPv").address);
}

void bad_free_check_family(struct thread *self, const struct release *release, const struct claim *claim)
{
	const struct block *block = &claim->block;

	if (block->site == UNTRACKED_SITE || blocks_families_mix)
		return;
	if (claim->family == FAMILY_MALLOC && has_own_operators(modules_by_id(tree_caller_of(block->site).module)))
		return;
	if (heap_function_family(release->function) == FAMILY_MALLOC &&
	    has_own_operators(modules_at(release->caller.pc - 1)))
		return;
	struct unseen_operators unseen = operators_find_unseen();
	bool involves_malloc =
		claim->family == FAMILY_MALLOC || heap_function_family(release->function) == FAMILY_MALLOC;

	if (!unseen.are_bound && !(unseen.are_copied && involves_malloc))
		bad_free_report(self, release, error_in_block(ERROR_MISMATCHED_FREE, block));
}

void bad_free_check_hints(struct thread *self, const struct release *release, const struct claim *claim)
{
	struct trace_error error = error_in_block(ERROR_MISMATCHED_FREE, &claim->block);
	size_t size = release->extra >> HINT_SIZE_SHIFT, alignment = 0;

	if (!claim->is_guarded)
		alignment = bad_sizes_take_alignment(release->address);
	if (blocks_families_mix || claim->block.site == UNTRACKED_SITE ||
	    (claim->is_guarded && !guards_recall_alignment(claim, &alignment)))
		return;
	if (release->extra & HINT_HAS_SIZE && size != claim->block.size)
		error.mismatch = MISMATCH_OF_SIZE | (uint32_t)smaller(size, MISMATCH_LARGEST_SIZE);
	else if ((release->extra & HINT_ALIGNMENT) != release_hints(false, 0, alignment))
		error.mismatch = MISMATCH_OF_ALIGNMENT | (uint32_t)release_hints(false, 0, alignment) << 8 |
				 (release->extra & HINT_ALIGNMENT);
	if (error.mismatch)
		bad_free_report(self, release, error);
}

/*
 * No stack is taken at a free, but the rings remember the callers of the latest. Other threads' may change meanwhile.
 */
static void recall_first_free(struct thread *self, struct trace_error *error)
{
	for (struct thread *thread = thread_first(); thread; thread = thread->next) {
		uint64_t head = LOAD_ACQUIRE(&thread->ring.head);

		for (uint64_t position = head; position > head - smaller(head, RING_EVENTS); position--) {
			struct event event = *ring_at(&thread->ring, position - 1);

			if (event.address != error->block || event.site != error->allocated)
				continue;
			if (event.kind == EVENT_FREE && event.call) {
				error->freed = context_of_call(self, OMITTED_FRAME, event.call);
				error->freed_tid = thread->facts.tid;
				error->size = event.size;
				return;
			}
			break;
		}
	}
}

static bool find_in_heap(struct thread *self, uintptr_t address, struct trace_error *error)
{
	struct block block;

	if (blocks_find_around(address, smaller(thread_largest_block(), LONGEST_SEARCH), &block)) {
		*error = error_in_block(ERROR_INVALID_FREE, &block);
	} else if (blocks_find(address, &block)) {
		*error = error_in_block(ERROR_DOUBLE_FREE, &block);
		recall_first_free(self, error);
	} else {
		return blocks_is_builtin(address) ||
		       !allocator_could_return(address, range_set_holds(&mappings, address));
	}
	return true;
}

bool bad_free_check_address(struct thread *self, const struct release *release)
{
	struct trace_error error = { .kind = ERROR_INVALID_FREE };
	uintptr_t address = release->address;

	/* Some blocks may be unknown then, and another malloc may be at work. */
	if (process_unchecked_reason())
		return false;
	if (range_holds(self->walk.stack, release->caller.sp) &&
	    range_holds((struct range){ release->caller.sp, self->walk.stack.end }, address))
		error.place = PLACE_STACK;
	else if (modules_at(address) && !allocator_library_at(address))
		error.place = PLACE_MODULE;
	else if (!(allocator_is_fully_seen() || blocks_is_builtin(address)) || !find_in_heap(self, address, &error))
		return false;
	bad_free_report(self, release, error);
	return true;
}
