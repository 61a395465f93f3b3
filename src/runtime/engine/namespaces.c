#include "runtime/engine/namespaces.h"

#include "runtime/base/assertions.h"
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/engine/entry.h"
#include "runtime/os/glibc.h"
#include "runtime/os/loader.h"
#include "runtime/os/redirect.h"
#include "runtime/os/symbols.h"

/* Until it is relocated, `stdout` holds no address in the library. Later, it has blocks of its own allocator. */
static bool is_fresh_libc(const struct link_map *object)
{
	const uintptr_t *stream = symbols_in(object, "stdout").address;

	return stream && *stream < object->l_addr && symbols_in(object, "gnu_get_libc_version").address;
}

bool namespaces_redirect_heap(const struct link_map *libc, bool with_aliases)
{
#define AS_NAME(id, symbol, ...) #symbol,
#define NOTHING(...)
#define ALIASES "__libc_malloc", "__libc_calloc", "__libc_realloc", "__libc_memalign", "__libc_free"
	static const char *const names[] = { HEAP_FUNCTION_TABLE(AS_NAME, NOTHING) "malloc_usable_size", "free_sized",
					     "free_aligned_sized", ALIASES };
	size_t count = COUNT_OF(names) - (with_aliases ? 0 : COUNT_OF(((const char *[]){ ALIASES })));
	struct redirection wrappers[COUNT_OF(names)];

	for (size_t i = 0; i < count; i++)
		wrappers[i] = (struct redirection){ names[i], symbols_in(symbols_self(), names[i]).address };
	return redirect_lookups(libc, wrappers, count);
}

static int adopt_under_lock(struct dl_phdr_info *unused, size_t size, void *data)
{
	struct thread *self = data;

	(void)unused, (void)size;
	for (size_t space = 1; space < LOADER_NAMESPACES; space++) {
		for (const struct link_map *object = loader_namespace(space); object; object = object->l_next) {
			if (!is_fresh_libc(object))
				continue;
			self->opens_namespace = false;
			thread_update_fast_paths(self);
			if (!namespaces_redirect_heap(object, allocator_object() == symbols_libc()))
				process_give_up("the allocations of a library loaded by dlmopen cannot be seen, "
						"because a security policy forbids mprotect");
		}
	}
	return 1;
}

void namespaces_adopt(struct thread *self)
{
	ASSERT_UNLOCKED();
	dl_iterate_phdr(adopt_under_lock, self);
}

void namespaces_expect(void)
{
	struct thread *self = ENGINE_ENTER();

	if (!self)
		return;
	glibc_expect_foreign_threads();
	/* The namespace has operators of its own, which call malloc and free. */
	blocks_families_mix = true;
	self->opens_namespace = true;
	thread_update_fast_paths(self);
	section_leave();
}
