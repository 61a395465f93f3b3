#include "runtime/os/loader.h"

#include "runtime/os/old_loader.h"
#include "runtime/os/symbols.h"

#include <dlfcn.h>

/* glibc 2.35's struct dl_find_object and struct r_debug_extended, which older headers lack. */
struct found_object {
	uint64_t flags;
	struct range image;
	const struct link_map *object;
	const void *frame_index;
	uint64_t reserved[7];
};

struct chained_debug {
	struct r_debug base;
	const struct chained_debug *next;
};

static int (*find_object)(uintptr_t address, struct found_object *found);

const char *loader_start(void)
{
	find_object = symbols_first("_dl_find_object").address;
	return find_object || old_loader_start() ? NULL : "this dynamic loader does not say what it has loaded";
}

struct loaded_object loader_find(uintptr_t address)
{
	struct found_object found;

	if (unlikely(!find_object))
		return old_loader_find(address);
	if (find_object(address, &found) != 0)
		return (struct loaded_object){ 0 };
	return (struct loaded_object){ found.object, found.image, found.frame_index };
}

const struct link_map *loader_namespace(size_t number)
{
	const struct chained_debug *space = (const struct chained_debug *)symbols_loader_state();

	if (number && space->base.r_version < 2)
		return find_object ? NULL : old_loader_namespace(number);
	for (; number && space; number--)
		space = space->next;
	return space ? space->base.r_map : NULL;
}

/* A handle is the object's link map. */
const struct link_map *loader_open(const char *name)
{
	enum { AS_DLOPEN = INT32_MIN };
	void *(*open_for_libc)(const char *, int) = symbols_in(symbols_libc(), "__libc_dlopen_mode").address;

	if (open_for_libc)
		return open_for_libc(name, RTLD_NOW | AS_DLOPEN);
	const struct link_map *object = IN_LIBC(dlopen)(name, RTLD_NOW | RTLD_LOCAL);

	if (!object)
		IN_LIBC(dlerror)();
	return object;
}
