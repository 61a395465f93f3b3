#include "tool/gate/known_leaks.h"

#include "tool/gate/python_leaks.h"
#include "tool/model/roles.h"

#include <fnmatch.h>

/* A stack from the library that allocated outwards. */
struct library_stack {
	const struct frame *const *frames;
	unsigned count;
	unsigned inside; /* how many of those frames are the library's */
};

struct rule {
	const char *modules; /* globs on the names of the library's files, between bars */
	bool (*is_its_own)(const struct library_stack *stack);
	struct suppression entry;
};

static bool matches(const char *globs, const char *text)
{
	g_autofree char *pattern = g_strconcat("@(", globs, ")", NULL);

	return text && fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static bool passes_through(const struct library_stack *stack, const char *functions)
{
	for (unsigned i = 0; i < stack->inside; i++)
		if (matches(functions, stack->frames[i]->name))
			return true;
	return false;
}

static bool is_called_by_user(const struct library_stack *stack)
{
	return stack->inside < stack->count && roles_of(stack->frames[stack->inside]) == ROLE_OWN;
}

static bool has_no_user(const struct library_stack *stack)
{
	for (unsigned i = stack->inside; i < stack->count; i++)
		if (roles_of(stack->frames[i]) == ROLE_OWN)
			return false;
	return true;
}

/* It points to the parts of a pattern by offsets. An object that is really lost is still reported, without those. */
static bool is_fontconfigs(const struct library_stack *stack)
{
	return !matches("Fc!(ValueList|PatternObject*)@(Create|Duplicate|Copy)|FcStr*", stack->frames[0]->name);
}

/* What a native method asks of the JVM is its own to release, and so is what Java code takes from Unsafe. */
static bool is_jvms(const struct library_stack *stack)
{
	if (passes_through(stack, "JNI_CreateJavaVM|JLI_Launch"))
		return true;
	return stack->inside == stack->count && !passes_through(stack, "Unsafe_*");
}

/*
 * Ruby drops its whole heap at exit. An extension must free only what it took from Ruby's malloc, which in a stripped
 * library is one frame without a name.
 */
static bool is_rubys(const struct library_stack *stack)
{
	const char *entry = stack->frames[stack->inside - 1]->name;

	return !is_called_by_user(stack) || (entry ? !matches("ruby_@(x|sized_x)*alloc*|ruby_strdup|objspace_x*alloc*|"
							      "rb_data_*zalloc|?(rb_)st_init_*",
							      entry)
						   : stack->inside > 1);
}

/* Its globals, which held these blocks, went with it. */
static bool is_of_unloaded_driver(const struct library_stack *stack)
{
	return stack->frames[0]->module->was_unloaded && !is_called_by_user(stack);
}

#define ENTRY(name) .entry = { name, "leaktrace's defaults" }

static const struct rule rules[] = {
	{ "libfontconfig.so*", is_fontconfigs, ENTRY("fontconfig's patterns") },
	{ "java|libjvm.so|libjli.so|libjava.so|libjimage.so|libzip.so|libnet.so|libnio.so|libverify.so|"
	  "libinstrument.so|libmanagement*.so",
	  is_jvms, ENTRY("the JVM's own memory") },
	{ "ruby|ruby[0-9]*|libruby*.so*", is_rubys, ENTRY("Ruby's heap") },
	{ "*_dri.so|lib@(GLX|EGL)_*.so*|libgallium*.so*|libLLVM*.so*|libvulkan_*.so|libnvidia-*.so*|libdrm*.so*",
	  is_of_unloaded_driver, ENTRY("a graphics driver that was unloaded") },
	{ "libdbus-1.so*|libQt[0-9]DBus.so*", has_no_user, ENTRY("the connection of Qt's D-Bus thread") },
};

/* It needs no symbols. */
static const struct module *allocating_module(const struct context *site)
{
	for (site = site->caller; site; site = site->caller)
		if (!site->location->module || !roles_is_language_runtime(site->location->module))
			return site->location->module;
	return NULL;
}

static bool is_inside(const struct rule *rule, const struct frame *frame)
{
	return frame->module &&
	       (roles_is_language_runtime(frame->module) || matches(rule->modules, frame->module->name));
}

/* GTK starts its modules once, and they lose some blocks, as the accessibility bridge does when it finds no bus. */
static bool is_of_gtk_start(struct contexts *contexts, const struct context *site)
{
	for (const struct context *at = site->caller; at; at = at->caller) {
		const struct module *module = at->location->module;

		if (!module || !module->system)
			return false;
		if (!g_str_has_prefix(module->name, "libgtk-"))
			continue;
		const struct frames *frames = contexts_frames(contexts, at);

		if (frames->count && matches("gtk_init?(_check|_with_args)", frames->frame[frames->count - 1].name))
			return true;
	}
	return false;
}

static const struct suppression *match_library(struct contexts *contexts, const struct context *site)
{
	const struct module *module = allocating_module(site);
	const struct rule *rule = rules, *end = rules + G_N_ELEMENTS(rules);

	while (module && rule < end && !matches(rule->modules, module->name))
		rule++;
	if (!module || rule == end)
		return python_leaks_match(contexts, site);
	g_autoptr(GPtrArray) frames = contexts_whole_stack(contexts, site, false);
	struct library_stack stack = { (const struct frame *const *)frames->pdata, frames->len };

	for (; stack.count && (*stack.frames)->module != module; stack.count--)
		stack.frames++;
	while (stack.inside < stack.count && is_inside(rule, stack.frames[stack.inside]))
		stack.inside++;
	return stack.inside && rule->is_its_own(&stack) ? &rule->entry : NULL;
}

const struct suppression *known_leaks_match(struct contexts *contexts, const struct context *site)
{
	static const struct suppression of_gtk = { "GTK's start", "leaktrace's defaults" };

	if (contexts_is_unsampled(site))
		return NULL;
	const struct suppression *found = match_library(contexts, site);

	return found || !is_of_gtk_start(contexts, site) ? found : &of_gtk;
}
