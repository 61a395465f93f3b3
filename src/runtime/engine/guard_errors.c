#include "runtime/engine/guard_errors.h"

#include "runtime/blocks/guards.h"
#include "runtime/record/errors.h"

static struct trace_error error_in_block(enum error_kind kind, const struct block_history *block, uintptr_t address)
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

struct trace_error guard_errors_describe(const struct block_history *block, uintptr_t address)
{
	if (block->freed_tid || block->freed)
		return error_in_block(ERROR_USE_AFTER_FREE, block, address);
	return error_in_block(address < block->address ? ERROR_UNDERFLOW : ERROR_OVERFLOW, block, address);
}

void guard_errors_check_padding(struct thread *self, const struct release *release, const struct claim *claim)
{
	uintptr_t overwritten = guards_check_padding(claim);

	if (overwritten) {
		struct trace_error error = guard_errors_describe(&claim->history, overwritten);

		error.access = ACCESS_PADDING;
		bad_free_report(self, release, error);
	}
}

void guard_errors_refuse_release(struct thread *self, const struct release *release,
				 const struct block_history *nearest)
{
	enum error_kind kind = nearest->address == release->address ? ERROR_DOUBLE_FREE : ERROR_INVALID_FREE;

	bad_free_report(self, release, error_in_block(kind, nearest, release->address));
}

static void report_at_exit(const struct block_history *block, uintptr_t overwritten)
{
	struct trace_error error = guard_errors_describe(block, overwritten);

	error.access = ACCESS_PADDING_AT_EXIT;
	errors_add(NULL, error);
}

/* A forked child leaves inherited blocks to its parent. */
void guard_errors_check_all(struct trace_summary *summary)
{
	guards_check_all(tree_first_own, report_at_exit, summary);
}
