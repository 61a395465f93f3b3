#include "runtime/interpose/python.h"

#include "common/prefix.h"
#include "common/run_protocol.h"
#include "common/text.h"
#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/engine/python_heap.h"
#include "runtime/os/loader.h"
#include "runtime/os/redirect.h"
#include "runtime/os/symbols.h"
#include "runtime/unwind/python/objects.h"
#include "runtime/unwind/python/origin.h"
#include "runtime/unwind/python/python.h"

#include <dlfcn.h>
#include <string.h>

enum { LONGEST_SEARCH_PATH = 128 << 10 /* the kernel's limit for a variable */ };

#define UNTRACKED "Python keeps small objects in pools of its own, so leaks of references are not found"
#define ADVICE UNTRACKED "; set PYTHONMALLOC=malloc to find them"

/* These are written while the interpreter starts, which one thread does. */
static const struct link_map *interpreter;
static void *(*look_up)(void *handle, const char *name); /* the dlsym that it would call */
static bool has_chosen_allocator;

static void note_extension(const char *path)
{
	int (*has_gil)(void) = symbols_in(interpreter, "PyGILState_Check").address;
	enum python_origin origin = python_origin_of(path);

	if (origin == ORIGIN_STANDARD_LIBRARY || !has_gil || !has_gil() ||
	    (origin == ORIGIN_SYSTEM && !python_objects.are_tracked))
		return;
	python_objects.has_users_extension |= origin == ORIGIN_USER;
	if (python_objects.are_tracked || (origin == ORIGIN_USER && !has_chosen_allocator)) {
		enum python_tracking tracking = python_heap_track(interpreter);

		if (tracking == PYTHON_UNKNOWN_BUILD)
			process_add_notice(UNTRACKED "; that needs a build of CPython 3.10 to 3.15 with the GIL");
		if (tracking != PYTHON_HAS_HOOKS)
			return;
	}
	process_add_notice(ADVICE);
}

/* It ends in a tail call, because RTLD_NEXT depends on the caller. A handle is the library's link map. */
static void *look_up_for_interpreter(void *handle, const char *name)
{
	if (handle != RTLD_DEFAULT && handle != RTLD_NEXT &&
	    (starts_with(name, "PyInit") || starts_with(name, "PyModExport")))
		note_extension(((const struct link_map *)handle)->l_name);
	return look_up(handle, name);
}

static void follow_imports(const struct link_map *object)
{
	if (interpreter == object || settings.python == PYTHON_OFF || !SECTION_ENTER())
		return;
	interpreter = object;
	look_up = symbols_first("dlsym").address;
	lock_acquire();
	bool is_followed = redirect_imports(object, &(struct redirection){ "dlsym", look_up_for_interpreter }, 1);

	lock_release();
	section_leave();
	if (!is_followed)
		process_add_notice(UNTRACKED " unless PYTHONMALLOC=malloc is set");
}

static bool has_argument(const char *wanted)
{
	for (const char *word = process.arguments; word < process.arguments + process.arguments_size;
	     word += strlen(word) + 1)
		if (strcmp(word, wanted) == 0)
			return true;
	return false;
}

static bool is_embedded_by_user(void)
{
	const char *slash = strrchr(process.executable, '/');

	return slash && !starts_with(slash + 1, "python") && !starts_with(process.executable, "/usr/") &&
	       python_origin_of(process.executable) == ORIGIN_USER;
}

/*
 * A live profile is there to show growth, and most of Python's is in small objects. The plugin could leave the pools
 * later, but the stale pointers in them would hide some leaks.
 */
static char *choose_allocator(const struct link_map *object, char *value)
{
	const struct python_layout *layout = python_layout_in(object);
	bool needs_objects = settings.live || has_argument("--leaktrace");

	has_chosen_allocator = value && *value;
	if (!has_chosen_allocator && needs_objects && layout && !layout->is_free_threaded)
		value = "malloc";
	if (value && starts_with(value, "malloc"))
		python_heap_note_malloc(object);
	if (needs_objects || is_embedded_by_user())
		python_heap_bypass_free_lists(object);
	if (!layout || layout->is_free_threaded || python_objects.are_tracked || has_chosen_allocator)
		return value;
	if (is_embedded_by_user())
		process_add_notice(ADVICE);
	else if (options_need_profile(&settings))
		process_add_notice("Python keeps small objects in pools of its own; set PYTHONMALLOC=malloc to have "
				   "them all in the profile");
	return value;
}

/* The environment stays as it is, and a script that sets PYTHONPATH for its tests does not lose the plugin. */
static char *add_plugin(char *value)
{
	static char buffer[LONGEST_SEARCH_PATH] BULKY;
	const char *directory = process.run_directory ? process_variable(process.variables, RUN_PLUGIN_VARIABLE) : NULL;
	struct text path = TEXT_OVER(buffer);

	if (!directory)
		return value;
	text_format(&path, "%s%s%s", value ? value : "", value && *value ? ":" : "", directory);
	return path.cut ? value : buffer;
}

char *python_read_variable(const char *name, char *value, uintptr_t caller)
{
	/* An isolated interpreter reads only PATH. */
	if ((!starts_with(name, "PYTHON") && strcmp(name, "PATH") != 0) || !process.pid || process.is_secure ||
	    process.is_attached)
		return value;
	const struct link_map *object = loader_find(caller).object;

	if (!symbols_in(object, "PyGILState_GetThisThreadState").address)
		return value;
	follow_imports(object);
	if (strcmp(name, "PYTHONMALLOC") == 0 && settings.python != PYTHON_OFF)
		return choose_allocator(object, value);
	return strcmp(name, "PYTHONPATH") == 0 ? add_plugin(value) : value;
}
