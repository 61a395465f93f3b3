#include "runtime/interpose/lookups.h"

#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/os/loader.h"
#include "runtime/os/redirect.h"
#include "runtime/os/symbols.h"

#include <string.h>

enum { MAX_WAITING = 4 };

struct lookups_trigger lookups_trigger;

/* Guarded by the lock. */
static bool (*waiting[MAX_WAITING])(void);
static size_t waiting_count;
static void (*loader_watcher)(void);

static void note_lookup(const struct link_map *object, const char *name, uintptr_t slot, void *found)
{
	(void)object, (void)slot;
	if (*name == 'd' && (strcmp(name, "dlsym") == 0 || strcmp(name, "dlvsym") == 0))
		*(bool *)found = true;
}

static bool is_dlsym_in_use(void)
{
	bool found = false;

	for (const struct link_map *object = _r_debug.r_map; object && !found; object = object->l_next)
		if (object != symbols_self() && object != symbols_libc())
			symbols_each_reference(object, note_lookup, &found);
	return found;
}

static void set_trigger(void)
{
	struct range loader = loader_find(_r_debug.r_brk).image;

	lookups_trigger.start = loader.start;
	lookups_trigger.size = loader.end - loader.start;
}

void lookups_watch_loader(void (*watcher)(void))
{
	loader_watcher = watcher;
	set_trigger();
}

/* A redirection that may fail must be tried at once: the choice of the allocator depends on it. */
bool lookups_redirect_when_needed(bool (*redirect)(void))
{
	static bool is_decided;

	if (!is_decided && !is_dlsym_in_use() && redirect_lookups_will_work(symbols_libc()))
		set_trigger();
	is_decided = true;
	if (!lookups_trigger.size || waiting_count == MAX_WAITING)
		return redirect();
	waiting[waiting_count++] = redirect;
	return true;
}

/* The trigger stays until the end, so that no other thread loads a library meanwhile. */
void lookups_redirect_now(void)
{
	bool entered = SECTION_ENTER();

	lock_acquire();
	while (waiting_count)
		if (!waiting[--waiting_count]())
			process_give_up("the allocations of a library loaded with RTLD_DEEPBIND could not be seen, "
					"because a security policy forbids mprotect");
	if (!loader_watcher)
		STORE_RELEASE(&lookups_trigger.size, 0);
	lock_release();
	if (entered)
		section_leave();
	if (entered && loader_watcher)
		loader_watcher();
}
