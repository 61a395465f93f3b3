#include "runtime/attach/heap_wrappers.h"

#include "runtime/attach/bindings.h"
#include "runtime/base/admission.h"
#include "runtime/base/process.h"
#include "runtime/engine/allocation.h"
#include "runtime/engine/entry.h"
#include "runtime/engine/side_stack.h"
#include "runtime/interpose/wrappers.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

/* All arguments and results are integers or pointers, so one type serves. */
typedef uintptr_t any_function(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d);

struct call {
	enum heap_function function;
	struct caller caller;
	struct block block; /* to record, with a site if it had one before; or to forget */
	struct thread *self;
};

/* A block that lay where a new one does was freed past the wrappers, through a pointer from before the attach. */
ALWAYS_INLINE void record(void *data)
{
	const struct call *call = data;
	struct block block = call->block, displaced;

	if (!tree_is_own(block.site))
		block.site = context_of_allocation(call->self, call->function, call->caller, block.size);
	while (unlikely(blocks_take_displaced(block.address, block.size, &displaced)))
		engine_record_release(call->self, &displaced, FUNCTION_FREE, call->caller.pc);
	blocks_adopt((void *)block.address, block.size, block.site);
	engine_record_allocation(call->self, (void *)block.address, block.size, block.site);
}

ALWAYS_INLINE void forget(void *data)
{
	struct call *call = data;
	void *pointer = (void *)call->block.address;

	if (unlikely(!blocks_take(pointer, BLOCK_MALLOC, &call->block))) {
		if (!blocks_take(pointer, BLOCK_WATCHED, &call->block))
			return;
		frames_unload(pointer);
	}
	engine_record_release(call->self, &call->block, call->function, call->caller.pc);
}

static NOINLINE struct block perform_slowly(void (*step)(void *call), struct call call)
{
	call.self = engine_enter(call.caller.sp);
	if (call.self) {
		side_stack_call(call.self, step, &call);
		section_leave();
	}
	return call.block;
}

/* The call's address does not escape, so the fast path keeps it in registers. */
ALWAYS_INLINE struct block perform(void (*step)(void *call), struct call call)
{
	if (!call.block.address || !admission_enter())
		return call.block;
	call.self = local.quick;
	if (engine_enter_quickly(call.self, call.caller)) {
		step(&call);
		section_leave();
	} else {
		call.block = perform_slowly(step, call);
	}
	admission_leave();
	return call.block;
}

/* These two take the caller as words: a structure of that size would be passed in memory. */
static NOINLINE void note_allocation(uintptr_t block, size_t size, enum heap_function function, uintptr_t pc,
				     uintptr_t sp, uintptr_t fp)
{
	perform(record, (struct call){ function, { pc, sp, fp }, { block, size } });
}

/* It comes before the real call: another thread may be given the address at once. */
static NOINLINE void note_release(uintptr_t block, enum heap_function function, uintptr_t pc, uintptr_t sp)
{
	perform(forget, (struct call){ function, { pc, sp }, { block } });
}

static NOINLINE void begin_resize(struct call *call)
{
	call->block = perform(forget, *call);
}

/* The old block has been forgotten. Without a new one, it stays as it was. */
static NOINLINE void finish_resize(struct call *call, uintptr_t block, size_t size)
{
	if (block)
		call->block = (struct block){ block, size };
	if (block || (size && call->block.state))
		perform(record, *call);
}

#define DEFINE_WRAPPER(name, ...)                                                           \
	static any_function *real_##name;                                                   \
	static uintptr_t watched_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d) \
	{                                                                                   \
		struct caller caller = THIS_CALLER();                                       \
		uintptr_t result;                                                           \
                                                                                            \
		__VA_ARGS__;                                                                \
		return result;                                                              \
	}
#define DEFINE_ALLOCATION(name, function, block, size)         \
	DEFINE_WRAPPER(name, result = real_##name(a, b, c, d); \
		       note_allocation(block, size, function, caller.pc, caller.sp, caller.fp))
#define DEFINE_RELEASE(name, function, ...) \
	DEFINE_WRAPPER(name, note_release(a, function, caller.pc, caller.sp); result = real_##name(a, b, c, d))
#define DEFINE_RESIZE(name, function, block, size)                                                \
	DEFINE_WRAPPER(name, struct call call = { function, caller, { a } }; begin_resize(&call); \
		       result = real_##name(a, b, c, d); finish_resize(&call, block, size))
#define DEFINE_NEW(name, function, ...) DEFINE_ALLOCATION(name, function, result, a)

/* clang-format off */
/* Each has the new block and its size, in terms of `result` and the arguments. reallocarray calls realloc. */
#define ALLOCATIONS(X) \
	X(malloc, FUNCTION_MALLOC, result, a) \
	X(calloc, FUNCTION_CALLOC, result, (a * b)) \
	X(posix_memalign, FUNCTION_POSIX_MEMALIGN, (int)result ? 0 : *(uintptr_t *)a, c) \
	X(aligned_alloc, FUNCTION_ALIGNED_ALLOC, result, b) \
	X(memalign, FUNCTION_MEMALIGN, result, b) \
	X(valloc, FUNCTION_VALLOC, result, a) \
	X(pvalloc, FUNCTION_PVALLOC, result, align_up(a, system_page_size)) \
	X(mallocx, FUNCTION_MALLOCX, result, a)
#define RESIZES(X) \
	X(realloc, FUNCTION_REALLOC, result, b) \
	X(rallocx, FUNCTION_RALLOCX, result, b) \
	X(xallocx, FUNCTION_XALLOCX, result >= b ? a : 0, b + smaller(c, result - b))
#define RELEASES(X) \
	X(free, FUNCTION_FREE) X(free_sized, FUNCTION_FREE) X(free_aligned_sized, FUNCTION_FREE) \
	X(dallocx, FUNCTION_DALLOCX) X(sdallocx, FUNCTION_DALLOCX)
/* clang-format on */

ALLOCATIONS(DEFINE_ALLOCATION)
RESIZES(DEFINE_RESIZE)
RELEASES(DEFINE_RELEASE)
NEW_OPERATORS(DEFINE_NEW)
DELETE_OPERATORS(DEFINE_RELEASE)

/* Only what the allocator itself defines is wrapped. The C++ library's operators call malloc and free. */
void heap_wrappers_start(void)
{
#define BIND(name, ...) real_##name = bindings_add(allocator, #name, watched_##name);
	const struct link_map *allocator = allocator_object();

	if (allocator == _r_debug.r_map)
		return process_give_up(
			"it defines its own malloc, so its allocations cannot be seen; build it with the "
			"system's allocator");
	if (symbols_preempting_object("malloc") != allocator)
		return process_give_up("it uses glibc's debugging allocator, whose calls cannot be seen");
	ALLOCATIONS(BIND)
	RESIZES(BIND)
	RELEASES(BIND)
	NEW_OPERATORS(BIND)
	DELETE_OPERATORS(BIND)
}
