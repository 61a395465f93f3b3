#include "runtime/interpose/new.h"

#include "runtime/base/process.h"
#include "runtime/engine/allocation.h"
#include "runtime/engine/entry.h"
#include "runtime/interpose/wrappers.h"
#include "runtime/os/symbols.h"
#include "runtime/record/errors.h"

#include <stdlib.h>

#define AS_INDEX(name, ...) INDEX##name,
#define AS_STRING(name, ...) #name,

enum operator_index { NEW_OPERATORS(AS_INDEX) DELETE_OPERATORS(AS_INDEX) OPERATORS };
static const char *const names[OPERATORS] = { NEW_OPERATORS(AS_STRING) DELETE_OPERATORS(AS_STRING) };

/* No operator has more than three arguments, all in registers, so one type serves to pass any of them on. */
typedef void *new_operator(size_t size, size_t second, size_t third);
typedef void delete_operator(void *block, size_t second, size_t third);

/*
 * Where the program replaces some operators, the others must call those, as the C++ library's do. Then every wrapper
 * only passes the call on, and blocks are seen when they get to malloc.
 */
static void *passed_to[OPERATORS];

static bool is_stock(const struct link_map *object)
{
	return object == allocator_object() || symbols_in(object, "_ZSt15get_new_handlerv").address ||
	       symbols_in(object, "_ZSt17__throw_bad_allocv").address;
}

void new_start(void)
{
	struct definition next[OPERATORS];
	bool replaced = false;

	for (size_t i = 0; i < OPERATORS; i++) {
		next[i] = symbols_next(names[i]);
		replaced |= symbols_first(names[i]).object != symbols_self() ||
			    (next[i].address && !is_stock(next[i].object));
	}
	for (size_t i = 0; replaced && i < OPERATORS; i++)
		passed_to[i] = next[i].object == allocator_object()
				       ? symbols_after(allocator_object(), names[i]).address
				       : next[i].address;
	blocks_families_mix = replaced;
}

/* The C++ library's own operator calls the new-handler, tries malloc again, and throws. It may have come by dlopen. */
static NOINLINE new_operator *library_operator(enum operator_index index)
{
	struct definition found = symbols_after_loaded(symbols_self(), names[index]);

	if (found.object == allocator_object())
		found = symbols_after_loaded(allocator_object(), names[index]);
	if (!found.address)
		abort();
	return (new_operator *)found.address;
}

static NOINLINE void *refuse_alignment(enum heap_function function, size_t alignment, struct caller caller)
{
	struct thread *self = settings.check_sizes ? engine_enter(caller.sp) : NULL;

	if (self) {
		errors_add(self, (struct trace_error){ ERROR_BAD_ALIGNMENT, ACCESS_REQUEST, .address = alignment,
						       .stack = context_of_stack(self, function, caller) });
		section_leave();
	}
	return NULL;
}

#define DEFINE_NEW(name, function, is_aligned)                                                                         \
	EXPORT new_operator name;                                                                                      \
	void *name(size_t size, size_t second, size_t third)                                                           \
	{                                                                                                              \
		if (unlikely(passed_to[INDEX##name]))                                                                  \
			return ((new_operator *)passed_to[INDEX##name])(size, second, third);                          \
		void *block = (is_aligned) && !is_power_of_two(second)                                                 \
				      ? refuse_alignment(function, second, THIS_CALLER())                              \
				      : engine_allocate((struct request){ function, size, (is_aligned) ? second : 0 }, \
							THIS_CALLER());                                                \
                                                                                                                       \
		return likely(block) ? block : library_operator(INDEX##name)(size, second, third);                     \
	}

#define DEFINE_DELETE(name, function, is_sized, is_aligned)                                       \
	EXPORT delete_operator name;                                                              \
	void name(void *block, size_t second, size_t third)                                       \
	{                                                                                         \
		if (unlikely(passed_to[INDEX##name]))                                             \
			return ((delete_operator *)passed_to[INDEX##name])(block, second, third); \
		engine_release(block, function,                                                   \
			       release_hints(is_sized, second,                                    \
					     !(is_aligned) ? 0                                    \
					     : (is_sized)  ? third                                \
							   : second));                             \
	}

NEW_OPERATORS(DEFINE_NEW)
DELETE_OPERATORS(DEFINE_DELETE)
