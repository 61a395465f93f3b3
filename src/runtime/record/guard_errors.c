#include "runtime/record/guard_errors.h"

#include "runtime/os/fault.h"
#include "runtime/record/errors.h"

static struct trace_error error_in_block(enum error_kind kind, const struct slot *block, uintptr_t address)
{
	return (struct trace_error){ .kind = kind,
				     .place = PLACE_BLOCK,
				     .allocated = block->allocated,
				     .freed = block->freed,
				     .allocated_tid = block->allocated_tid,
				     .freed_tid = block->freed_tid,
				     .address = address,
				     .block = block->address,
				     .size = block->size };
}

struct trace_error guard_errors_describe(const struct slot *block, uintptr_t address)
{
	if (block->freed_tid)
		return error_in_block(ERROR_USE_AFTER_FREE, block, address);
	return error_in_block(address < block->address ? ERROR_UNDERFLOW : ERROR_OVERFLOW, block, address);
}

void guard_errors_check_release(struct thread *self, const struct release *release, const struct slot *block)
{
	uintptr_t overwritten = guard_check_padding(block);

	if (overwritten) {
		struct trace_error error = guard_errors_describe(block, overwritten);

		error.access = ACCESS_PADDING;
		bad_free_report(self, release, error);
	}
	if (family_of(block->function) != family_of(release->function))
		bad_free_check_family(
			self, release,
			&(struct block){ block->address, block->size, block->allocated, family_of(block->function) });
}

void guard_errors_refuse_release(struct thread *self, const struct release *release, const struct slot *nearest)
{
	enum error_kind kind = nearest->address == release->address ? ERROR_DOUBLE_FREE : ERROR_INVALID_FREE;

	bad_free_report(self, release, error_in_block(kind, nearest, release->address));
}

static void check_at_exit(void *data)
{
	const struct slot *block = data;
	uintptr_t overwritten = guard_check_padding(block);

	if (overwritten) {
		struct trace_error error = guard_errors_describe(block, overwritten);

		error.access = ACCESS_PADDING_AT_EXIT;
		errors_add(NULL, error);
	}
}

/* A forked child leaves inherited blocks to its parent. The program may have protected a block's pages itself. */
static void try_block(struct slot *block)
{
	if (block->state == SLOT_LIVE && tree_is_own(block->allocated))
		fault_try(check_at_exit, block);
}

void guard_errors_check_all(struct trace_summary *summary)
{
	slots_each(try_block);
	guard_summarise(summary);
}
