/* The calls that ask for a leak check, or say what it should leave out. */
#include "runtime/base/section.h"
#include "runtime/engine/check.h"
#include "runtime/engine/declarations.h"
#include "runtime/engine/drain.h"
#include "runtime/engine/entry.h"
#include "runtime/engine/public_types.h"
#include "runtime/engine/recoverable_check.h"
#include "runtime/record/labels.h"
#include "runtime/resources/regions.h"

long leaktrace_check_since(uint64_t checkpoint)
{
	struct snapshot own = check_snapshot(0);
	struct check_answer answer;

	return recoverable_check_run((struct check_request){ checkpoint }, &own, &answer)
		       ? (long)(answer.blocks + answer.resources)
		       : -1;
}

long leaktrace_check(void)
{
	return leaktrace_check_since(0);
}

uint64_t leaktrace_checkpoint(void)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (!self)
		return 0;
	/* The frees that wait here let labelled clones be used again. */
	drain_thread(self);
	uint64_t checkpoint = labels_new_checkpoint();

	section_leave();
	return checkpoint;
}

void leaktrace_ignore(const void *address)
{
	struct thread *self = address ? ANNOTATIONS_ENTER() : NULL;

	if (self) {
		declarations_ignore(self, (uintptr_t)address);
		section_leave();
	}
}

void leaktrace_add_root(const void *start, size_t size)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (self) {
		regions_add(start, size);
		section_leave();
	}
}

void leaktrace_remove_root(const void *start, size_t size)
{
	struct thread *self = ANNOTATIONS_ENTER();

	if (self) {
		regions_remove(start, size);
		section_leave();
	}
}
