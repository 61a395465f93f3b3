#include "runtime/engine/bad_sizes.h"

#include "runtime/base/lock.h"
#include "runtime/os/symbols.h"
#include "runtime/record/errors.h"
#include "runtime/record/keep.h"
#include "runtime/unwind/modules.h"

/* Guarded by the lock. */
static struct map alignments;
static _Atomic bool has_alignments;

/* When operator new fails, the C++ library tries the same request again. */
static bool is_second_try(context_id site)
{
	const struct module *module = modules_by_id(tree_caller_of(site).module);

	return module && module->object && symbols_in(module->object, "_ZSt15get_new_handlerv").address;
}

void bad_sizes_check(struct thread *self, const struct request *request, context_id site, uintptr_t resized)
{
	enum heap_call call = heap_function_call(request->function);
	bool takes_alignment = call == CALL_WITH_ALIGNMENT || call == CALL_WITH_RESULT;
	struct trace_error error = { .access = ACCESS_REQUEST, .address = request->alignment, .size = request->size };

	if (takes_alignment &&
	    (!is_power_of_two(request->alignment) || (call == CALL_WITH_RESULT && request->alignment < sizeof(void *))))
		error.kind = ERROR_BAD_ALIGNMENT;
	else if ((ssize_t)request->size < 0 ||
		 (!request->size && (takes_alignment || (resized && request->function == FUNCTION_REALLOC))))
		error.kind = ERROR_BAD_SIZE;
	else
		return;
	error.stack = site == UNTRACKED_SITE || is_second_try(site) ? 0 : keep_site(site);
	if (error.stack)
		errors_add(self, error);
}

void bad_sizes_note_alignment(uintptr_t block, size_t alignment)
{
	if (!alignment)
		return (void)bad_sizes_take_alignment(block);
	lock_acquire();
	has_alignments = true;
	map_put(&alignments, block, alignment);
	lock_release();
}

size_t bad_sizes_take_alignment(uintptr_t block)
{
	if (!has_alignments)
		return 0;
	lock_acquire();
	size_t alignment = map_remove(&alignments, block);

	lock_release();
	return alignment;
}
