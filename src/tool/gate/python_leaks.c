#include "tool/gate/python_leaks.h"

#include "tool/model/roles.h"

#include <string.h>

static const struct suppression of_import = { "Python's start and imports", "leaktrace's defaults" };

static const struct suppression of_pandas = { "pandas' CSV reader", "leaktrace's defaults" };

static bool is_import(const struct location *location)
{
	return location->kind == FRAME_SCRIPT && g_str_has_prefix(location->file, "<frozen importlib._bootstrap");
}

static bool is_own(const struct module *module)
{
	return module && !module->system && !module->is_packaged && !module->is_virtual;
}

/* Each reader keeps a reference to the name of its error handler. */
static bool is_of_csv_reader(const struct context *site)
{
	const struct context *at = site->caller;

	while (at && at->location->module && at->location->module->is_python)
		at = at->caller;
	return at && at != site->caller && at->location->module &&
	       strstr(at->location->module->path, "/pandas/_libs/parsers.");
}

/* In a program that embeds Python, its own code is in those stacks too. */
static bool is_of_start_or_end(struct contexts *contexts, const struct context *site)
{
	static const char *const prefixes[] = { "Py_Initialize", "Py_PreInit", "Py_NewInterpreter",
						"Py_Finalize",   "PyImport_",  "pyinit_",
						"pycore_" };

	for (const struct context *at = site->caller; at && !is_own(at->location->module); at = at->caller) {
		const struct frames *frames = contexts_frames(contexts, at);
		const char *name = frames->count ? frames->frame[frames->count - 1].name : NULL;

		for (size_t i = 0; name && i < G_N_ELEMENTS(prefixes); i++)
			if (g_str_has_prefix(name, prefixes[i]))
				return true;
	}
	return false;
}

/*
 * The user's native code answers for what it has taken from malloc at any time, and for the objects that it has
 * created other than while its module was initialised.
 */
const struct suppression *python_leaks_match(struct contexts *contexts, const struct context *site)
{
	const struct location *script = NULL;
	const struct module *allocator = NULL;
	bool has_own_code = false, has_import = false;

	for (const struct context *at = site->caller; at && !has_import; at = at->caller) {
		const struct module *module = at->location->module;

		script = script || at->location->kind != FRAME_SCRIPT ? script : at->location;
		has_import = is_import(at->location);
		if (!allocator && module && !roles_is_language_runtime(module))
			allocator = module;
		has_own_code |= !script && is_own(module);
	}
	bool is_object = allocator && allocator->is_python;

	if (is_of_csv_reader(site))
		return &of_pandas;
	if (has_import)
		return !has_own_code || (is_object && is_import(script)) ? &of_import : NULL;
	return !script && is_object && (!has_own_code || is_of_start_or_end(contexts, site)) ? &of_import : NULL;
}
