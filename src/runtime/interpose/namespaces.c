#include "runtime/interpose/namespaces.h"

#include "runtime/interpose/calls.h"
#include "runtime/interpose/malloc.h"
#include "runtime/os/process.h"
#include "runtime/os/symbols.h"

#include <dlfcn.h>

/* Until it is relocated, `stdout` holds no address in the library. Later, it has blocks of its own allocator. */
static bool is_fresh_libc(const struct link_map *object)
{
	const uintptr_t *stream = symbols_in(object, "stdout").address;

	return stream && *stream < object->l_addr && symbols_in(object, "gnu_get_libc_version").address;
}

static int adopt_under_lock(struct dl_phdr_info *unused, size_t size, void *data)
{
	struct thread *self = data;

	(void)unused, (void)size;
	for (const struct r_debug_extended *space = symbols_namespaces(); (space = symbols_next_namespace(space));) {
		for (const struct link_map *object = space->base.r_map; object; object = object->l_next) {
			if (!is_fresh_libc(object))
				continue;
			self->opens_namespace = false;
			if (!malloc_redirect(object))
				process_give_up("the allocations of a library loaded by dlmopen cannot be seen, "
						"because a security policy forbids mprotect");
		}
	}
	return 1;
}

void namespaces_adopt(struct thread *self)
{
	dl_iterate_phdr(adopt_under_lock, self);
}

static NOINLINE void watch_loader(void)
{
	struct thread *self = calls_enter((uintptr_t)__builtin_dwarf_cfa());

	if (!self)
		return;
	/* The first libc will not learn of threads that the second starts, and its allocator would take no locks. */
	*(char *)symbols_in(symbols_libc(), "__libc_single_threaded").address = 0;
	/* The namespace has operators of its own, which call malloc and free. */
	bad_free_families_mix = true;
	self->opens_namespace = true;
	self->until_guard = 0;
	section_leave();
}

/* It ends in a jump, because the loader takes RUNPATH and $ORIGIN from the caller. */
EXPORT void *dlmopen(Lmid_t nsid, const char *file, int mode)
{
	if (nsid == LM_ID_NEWLM)
		watch_loader();
	return NEXT(dlmopen)(nsid, file, mode);
}
