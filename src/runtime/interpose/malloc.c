#include "runtime/interpose/malloc.h"

#include "runtime/base/lifecycle.h"
#include "runtime/base/process.h"
#include "runtime/engine/allocation.h"
#include "runtime/engine/namespaces.h"
#include "runtime/interpose/lookups.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

EXPORT void *malloc(size_t size)
{
	return engine_allocate((struct request){ FUNCTION_MALLOC, size }, THIS_CALLER());
}

/* A product that overflows becomes a size that no allocator can serve, and so fails the allocator's own way. */
ALWAYS_INLINE size_t product(size_t count, size_t size)
{
	size_t total;

	return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

EXPORT void *calloc(size_t nmemb, size_t size)
{
	lookups_note_calloc(THIS_CALLER().pc);
	return engine_allocate((struct request){ FUNCTION_CALLOC, product(nmemb, size) }, THIS_CALLER());
}

EXPORT void *realloc(void *ptr, size_t size)
{
	return engine_resize(ptr, (struct request){ FUNCTION_REALLOC, size }, THIS_CALLER());
}

EXPORT void *reallocarray(void *ptr, size_t nmemb, size_t size)
{
	return engine_resize(ptr, (struct request){ FUNCTION_REALLOCARRAY, product(nmemb, size) }, THIS_CALLER());
}

EXPORT void free(void *ptr)
{
	engine_release(ptr, FUNCTION_FREE, 0);
}

/* The size and alignment that C23's frees add are only hints. */
#define FREE_ALIAS(name) __asm__(".globl " name "\n.type " name ", %function\n.set " name ", free")
FREE_ALIAS("free_sized");
FREE_ALIAS("free_aligned_sized");
FREE_ALIAS("cfree");

EXPORT int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	int error = 0;
	void *block = engine_allocate((struct request){ FUNCTION_POSIX_MEMALIGN, size, alignment, .error = &error },
				      THIS_CALLER());

	if (!error)
		*memptr = block;
	return error;
}

/* Rare enough to do without a fast path of their own. */
#define ALLOCATE_SLOWLY(...)                                                       \
	({                                                                         \
		struct caller caller = THIS_CALLER();                              \
		engine_allocate_slowly(&(struct request){ __VA_ARGS__ }, &caller); \
	})

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
	return ALLOCATE_SLOWLY(FUNCTION_ALIGNED_ALLOC, size, alignment);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
	return ALLOCATE_SLOWLY(FUNCTION_MEMALIGN, size, alignment);
}

EXPORT void *valloc(size_t size)
{
	return ALLOCATE_SLOWLY(FUNCTION_VALLOC, size, system_page_size);
}

/* The caller is promised whole pages, so that is the size requested. */
EXPORT void *pvalloc(size_t size)
{
	lifecycle_start_if_needed();
	return ALLOCATE_SLOWLY(FUNCTION_PVALLOC, larger(size, align_up(size, system_page_size)), system_page_size);
}

EXPORT size_t malloc_usable_size(void *ptr)
{
	return engine_usable_size(ptr);
}

/* Written at start-up. */
static bool libc_aliases_are_wrapped;

/*
 * Some libraries get past a replaced malloc by glibc's __libc_ aliases, and mix those blocks with others. On another
 * heap the blocks are not that heap's, and the caller may be a layer that implements it.
 */
#define DEFINE_LIBC_ALIAS(type, name, parameters, ...)                                                          \
	EXPORT type libc_alias_##name parameters __asm__("__libc_" #name);                                      \
	type libc_alias_##name parameters                                                                       \
	{                                                                                                       \
		lifecycle_start_if_needed();                                                                    \
		if (libc_aliases_are_wrapped)                                                                   \
			return name(__VA_ARGS__);                                                               \
		return ((__typeof__(&(name)))symbols_in(symbols_libc(), "__libc_" #name).address)(__VA_ARGS__); \
	}

DEFINE_LIBC_ALIAS(void *, malloc, (size_t size), size)
DEFINE_LIBC_ALIAS(void, free, (void *block), block)
DEFINE_LIBC_ALIAS(void *, calloc, (size_t count, size_t size), count, size)
DEFINE_LIBC_ALIAS(void *, realloc, (void *block, size_t size), block, size)
DEFINE_LIBC_ALIAS(void *, memalign, (size_t alignment, size_t size), alignment, size)

/* mimalloc replaces these with versions that allocate without calling malloc. The tail call leaves no frame of ours. */
static void *copier(void *_Atomic *cache, const char *name)
{
	if (!LOAD_RELAXED(cache)) {
		lifecycle_start_if_needed();
		struct definition next = symbols_next(name);

		STORE_RELAXED(cache, (next.object == allocator_object() && allocator_is_defined_in(next.object)
					      ? symbols_in(symbols_libc(), name)
					      : next)
					     .address);
	}
	return LOAD_RELAXED(cache);
}

EXPORT char *strdup(const char *s)
{
	static void *_Atomic cache;

	return ((__typeof__(&strdup))copier(&cache, "strdup"))(s);
}

EXPORT char *strndup(const char *string, size_t n)
{
	static void *_Atomic cache;

	return ((__typeof__(&strndup))copier(&cache, "strndup"))(string, n);
}

static void give_up_on(const char *function, const struct link_map *object)
{
	static char reason[PATH_MAX + 256] BULKY;
	struct text text = TEXT_OVER(reason);

	if (object == _r_debug.r_map)
		text_format(&text,
			    "it defines its own %s, so its allocations cannot be seen; build it with the system's "
			    "allocator",
			    function);
	else
		text_format(&text,
			    "%s defines %s and is loaded before leaktrace; put libleaktrace.so first in LD_PRELOAD",
			    object->l_name, function);
	process_give_up(reason);
}

/* Valgrind's tools take over every function named malloc, the wrapper too. Those that do not preload only its core. */
static bool is_under_valgrind(void)
{
	for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
		if (strstr(object->l_name, "/vgpreload_") && !strstr(object->l_name, "/vgpreload_core"))
			return true;
	return false;
}

/* AddressSanitizer would end the program at once, because its library is not the first. */
EXPORT const char *address_sanitizer_options(void) __asm__("__asan_default_options");
const char *address_sanitizer_options(void)
{
	return "verify_asan_link_order=0";
}

static bool redirect_libc(void)
{
	return namespaces_redirect_heap(symbols_libc(), libc_aliases_are_wrapped);
}

void malloc_start(void)
{
	static const char *const essential[] = { "malloc", "free", "calloc", "realloc" };

	if (is_under_valgrind())
		return process_give_up("it runs under Valgrind, which replaces malloc; use one checker at a time");
	for (size_t i = 0; i < COUNT_OF(essential); i++) {
		const struct link_map *earlier = symbols_preempting_object(essential[i]);

		if (earlier)
			return give_up_on(essential[i], earlier);
	}
	/* A layer that finds the next malloc by dlsym would find ours, and call itself for ever. */
	if (allocator_may_forward())
		return;
	libc_aliases_are_wrapped = allocator_object() == symbols_libc() && !process_unchecked_reason();
	if (!lookups_redirect_when_needed(redirect_libc))
		allocator_note_bypass();
}
