#include "runtime/interpose/libraries.h"

#include "runtime/base/process.h"
#include "runtime/engine/allocation.h"
#include "runtime/engine/entry.h"
#include "runtime/engine/side_stack.h"
#include "runtime/interpose/library_functions.h"
#include "runtime/os/loader.h"
#include "runtime/os/redirect.h"
#include "runtime/os/symbols.h"

#include <string.h>

enum { MOST_ARGUMENTS = 6, TABLE_ALIGNMENT = 8 };

/* All arguments and results are integers or pointers, so one type serves. */
typedef uintptr_t any_function(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f);

/* It holds no pointers, which every process would have to relocate. */
struct function {
	char name[40], arguments[MOST_ARGUMENTS];
	unsigned traits;
};

struct call {
	const struct function *function;
	struct caller caller;
	uintptr_t arguments[MOST_ARGUMENTS];
	uintptr_t *old_place, *new_place; /* of the old block's address and the new one's, or NULL */
	size_t size;
	bool allocates;
	struct thread *self;
	context_id site;
	struct block old; /* its state is BLOCK_NONE unless it was taken */
	char *block;
};

#define AS_INDEX(name, ...) INDEX_##name,
enum { MIMALLOC_FUNCTIONS(AS_INDEX) TCMALLOC_FUNCTIONS(AS_INDEX) FUNCTIONS };

/* Written at start-up. */
static any_function *real_functions[FUNCTIONS];
static size_t (*usable_size[FUNCTIONS])(void *block); /* that of each function's library */
static bool (*visit_heap)(uintptr_t heap, bool each_block, void *visitor, void *data);
static struct range own_image;

#define AS_ROW(name, arguments, traits) { #name, arguments, traits },
static const struct function functions[FUNCTIONS] = { MIMALLOC_FUNCTIONS(AS_ROW) TCMALLOC_FUNCTIONS(AS_ROW) };

static void read_arguments(struct call *call)
{
	const char *letters = call->function->arguments;

	call->allocates = strchr(letters, 's') || strchr(letters, 'w') ||
			  call->function->traits & (COPIES_TEXT | COPIES_WIDE_TEXT);
	call->size = 1;
	for (uintptr_t *argument = call->arguments; *letters; letters++, argument++) {
		if ((*letters == 's' || *letters == 'n') && __builtin_mul_overflow(call->size, *argument, &call->size))
			call->size = SIZE_MAX;
		if (*letters == 'w')
			call->size = *argument * sizeof(void *);
		if (*letters == 'p' || *letters == 'P')
			call->old_place = *letters == 'p' ? argument : (uintptr_t *)*argument;
		if (*letters == 'r' || *letters == 'P')
			call->new_place = (uintptr_t *)*argument;
		call->allocates &= *letters != 'b' || !*argument;
	}
}

static uintptr_t call_library(const struct call *call)
{
	const uintptr_t *with = call->arguments;

	return real_functions[call->function - functions](with[0], with[1], with[2], with[3], with[4], with[5]);
}

/* A block that is aligned at an offset may start anywhere; it is recorded under an aligned address. */
static bool take(uintptr_t address, struct block *block)
{
	address = align_down(address, TABLE_ALIGNMENT);
	if (blocks_find(address, block) && block->state & BLOCK_LIVE &&
	    blocks_take((void *)address, block->state, block))
		return true;
	block->state = BLOCK_NONE;
	return false;
}

static bool release_visited(void *heap_of_block, void *area, void *address, size_t size, void *data)
{
	const struct call *call = data;
	struct block block;

	(void)heap_of_block, (void)area;
	/* An aligned block starts somewhere inside what the heap knows of. */
	for (size_t offset = 0; address && offset < size; offset += TABLE_ALIGNMENT) {
		if (take((uintptr_t)address + offset, &block)) {
			engine_record_release(call->self, &block, FUNCTION_FREE, call->caller.pc);
			break;
		}
	}
	return true;
}

static enum heap_function function_of(const struct call *call)
{
	if (call->old_place)
		return call->allocates ? FUNCTION_REALLOC : FUNCTION_FREE;
	return call->function->traits & ZEROES ? FUNCTION_CALLOC : FUNCTION_MALLOC;
}

/* The old block is taken first: another thread may be given its address at once. */
static void before_call(void *data)
{
	struct call *call = data;

	if (call->allocates)
		call->site = keep_site(context_of_allocation(call->self, function_of(call), call->caller, call->size));
	if (call->old_place && *call->old_place && take(*call->old_place, &call->old) && call->allocates)
		call->self->blocks.resizing = (struct range){ call->old.address, call->old.address + call->old.size };
	if (call->function->traits & DESTROYS_HEAP && visit_heap && call->arguments[0])
		visit_heap(call->arguments[0], true, release_visited, call);
}

static size_t size_of_text(const char *text, size_t width)
{
	size_t size = 0;

	while (text[size] || text[size + width - 1])
		size += width;
	return size + width;
}

static void after_call(void *data)
{
	const struct call *call = data;
	unsigned traits = call->function->traits;
	uintptr_t start = align_down((uintptr_t)call->block, TABLE_ALIGNMENT);

	if (call->old.state && (call->block || traits & FREES || (traits & FREES_AT_ZERO && !call->size)))
		engine_record_release(call->self, &call->old, function_of(call), call->caller.pc);
	else if (call->old.state)
		blocks_put_back(&call->old);
	if (call->block) {
		size_t size = call->size + ((uintptr_t)call->block - start);

		blocks_adopt((void *)start, size, call->site);
		engine_record_allocation(call->self, (void *)start, size, call->site);
	}
	call->self->blocks.resizing.end = 0;
}

static void in_section(void (*step)(void *call), struct call *call)
{
	call->self = engine_enter(call->caller.sp);
	if (call->self) {
		side_stack_call(call->self, step, call);
		section_leave();
	}
}

/* Where the library serves malloc too, it may be given a guarded block. It gets to make a new one instead. */
static uintptr_t hide_if_guarded(struct call *call, size_t *size)
{
	uintptr_t block = call->old_place ? *call->old_place : 0;

	if (!block || !engine_find_own((void *)block, size))
		return 0;
	*call->old_place = 0;
	return block;
}

/* The library runs outside any section, since it may call the new-handler, and throw. */
static uintptr_t allocate_or_release(struct call *call, uintptr_t guarded, size_t kept)
{
	unsigned traits = call->function->traits;
	size_t (*measure)(void *) = usable_size[call->function - functions];

	if (call->allocates && call->old_place && *call->old_place)
		kept = measure((void *)*call->old_place);
	in_section(before_call, call);
	uintptr_t result = call_library(call);

	if (call->allocates)
		call->block = (char *)(!call->new_place ? result : (int)result ? 0 : *call->new_place);
	if (call->block && traits & (COPIES_TEXT | COPIES_WIDE_TEXT))
		kept = call->size = size_of_text(call->block, traits & COPIES_TEXT ? 1 : 2);
	if (call->block && guarded)
		memcpy(call->block, (const void *)guarded, smaller(kept, call->size));
	if (call->block && call->self && !(traits & ZEROES))
		blocks_clear(call->block,
			     align_up(call->size < call->old.size && call->old.state ? call->size : kept, 8),
			     measure(call->block));
	if (call->self)
		in_section(after_call, call);
	return result;
}

static NOINLINE uintptr_t trace_call(struct call *call)
{
	unsigned traits = call->function->traits;
	size_t guarded_size = 0;

	/* The library's functions call one another. */
	if (allocator_library_at(call->caller.pc) || range_holds(own_image, call->caller.pc))
		return call_library(call);
	read_arguments(call);
	uintptr_t guarded = hide_if_guarded(call, &guarded_size);

	if (traits & IS_NEW && !LOAD_RELAXED(&blocks_families_mix))
		blocks_families_mix = true;
	if (traits & MEASURES)
		allocator_note_slack_is_used();
	if (traits & REDIRECTS_MALLOC)
		blocks_use_native();
	if (traits & REDIRECTS_MALLOC && settings.guard != GUARD_OFF) {
		settings.guard_sizes = (struct size_range){ 1, 0 };
		process_add_notice("guards were turned off when the program gave malloc another of mimalloc's heaps");
	}
	if (traits & STAYS && guarded)
		return call->size <= guarded_size ? guarded : 0;
	if (traits & MEASURES && !call->allocates)
		return guarded ? guarded_size : call_library(call);
	uintptr_t result = guarded && !call->allocates ? 0 : allocate_or_release(call, guarded, guarded_size);

	/* Which family the library's function is of is not known. */
	if (guarded && !LOAD_RELAXED(&blocks_families_mix))
		blocks_families_mix = true;
	if (guarded && (call->block || traits & FREES))
		engine_release_slowly((void *)guarded, FUNCTION_FREE, 0, call->caller);
	else if (guarded)
		*call->old_place = guarded;
	return result;
}

#define DEFINE_WRAPPER(name, ...)                                                                                     \
	static uintptr_t wrapped_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f) \
	{                                                                                                             \
		return trace_call(&(struct call){ &functions[INDEX_##name], THIS_CALLER(), { a, b, c, d, e, f } });   \
	}
MIMALLOC_FUNCTIONS(DEFINE_WRAPPER)
TCMALLOC_FUNCTIONS(DEFINE_WRAPPER)

static void wrap_library(const struct allocator_library *library)
{
#define AS_WRAPPER(name, ...) targets[INDEX_##name] = wrapped_##name;
	struct redirection wrappers[FUNCTIONS];
	any_function *targets[FUNCTIONS];
	size_t count = 0;

	MIMALLOC_FUNCTIONS(AS_WRAPPER)
	TCMALLOC_FUNCTIONS(AS_WRAPPER)
	own_image = loader_find((uintptr_t)libraries_start).image;
	void *measure = symbols_in(library->object, "mi_usable_size").address;

	if (measure)
		visit_heap = symbols_in(library->object, "mi_heap_visit_blocks").address;
	else
		measure = symbols_in(library->object, "tc_malloc_size").address;
	for (size_t i = 0; i < FUNCTIONS; i++) {
		void *real = symbols_in(library->object, functions[i].name).address;

		if (!real)
			continue;
		real_functions[i] = real;
		usable_size[i] = measure;
		wrappers[count++] = (struct redirection){ functions[i].name, targets[i] };
	}
	if (!measure || !redirect_bindings(library->object, wrappers, count) ||
	    !redirect_lookups(library->object, wrappers, count))
		process_give_up("its allocator's own functions could not be wrapped, because a security policy forbids "
				"mprotect");
}

void libraries_start(void)
{
	for (const struct allocator_library *library = allocator_libraries();
	     library->object && !process_unchecked_reason(); library++)
		if (allocator_is_defined_in(library->object))
			wrap_library(library);
}
