#include "tool/run/preload.h"

#include "common/run_protocol.h"
#include "tool/base/message.h"

#include <dlfcn.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define LIBRARY "libleaktrace.so"
#define JEMALLOC "libjemalloc.so.2"

/* The loader splits LD_PRELOAD at these, and has no way to quote them. */
#define SEPARATORS " :"

static bool can_spell(const char *path)
{
	return !strpbrk(path, SEPARATORS "$");
}

static bool others_can_reach(const char *path)
{
	g_autofree char *part = realpath(path, NULL);
	struct stat status;

	while (part && stat(part, &status) == 0 && status.st_mode & (S_ISDIR(status.st_mode) ? S_IXOTH : S_IROTH)) {
		char *slash = strrchr(part, '/');

		if (slash == part)
			return true;
		*slash = '\0';
	}
	return false;
}

/* A setuid program can too, but the loader then drops the preload. */
bool preload_children_can_change_user(void)
{
	return geteuid() == 0 || prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, CAP_SETUID, 0, 0) == 1;
}

static bool children_can_reach(const char *path)
{
	return !preload_children_can_change_user() || others_can_reach(path);
}

bool preload_can_use(const char *path)
{
	return can_spell(path) && children_can_reach(path);
}

char *preload_find_library(GError **error)
{
	static const char *const places[] = { LIBDIR_FROM_BINDIR, "../runtime" /* in the build tree */ };
	g_autofree char *command = realpath("/proc/self/exe", NULL);

	if (!command)
		command = realpath((const char *)getauxval(AT_EXECFN), NULL);
	g_autofree char *directory = g_path_get_dirname(command ? command : ".");

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *path = g_build_filename(directory, places[i], LIBRARY, NULL);

		if (access(path, R_OK) == 0)
			return realpath(path, NULL);
	}
	g_autofree char *expected = g_canonicalize_filename(places[0], directory);

	message_fail(error, "cannot read %s/" LIBRARY "; install the command and the library together", expected);
	return NULL;
}

static bool copy_library(const char *library, const char *copy)
{
	g_autofree char *directory = g_path_get_dirname(copy);
	g_autofree char *content = NULL;
	struct statvfs mount;
	size_t size = 0;

	return statvfs(directory, &mount) == 0 && !(mount.f_flag & ST_NOEXEC) &&
	       g_file_get_contents(library, &content, &size, NULL) &&
	       g_file_set_contents_full(copy, content, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0644, NULL) &&
	       chmod(copy, 0644) == 0;
}

/* The runtime starts the command for the checks that a program asks for, and looks for it beside itself. */
static void link_command(const char *directory)
{
	g_autofree char *command = realpath("/proc/self/exe", NULL);
	g_autofree char *link = g_build_filename(directory, "leaktrace", NULL);

	if (command && symlink(command, link) != 0)
		return; /* Such checks then do without it. */
}

static char *loadable_path(const char *library, const char *directory, GError **error)
{
	g_autofree char *substitute = g_build_filename(directory, LIBRARY, NULL);

	if (can_spell(substitute) && !children_can_reach(library) && copy_library(library, substitute)) {
		link_command(directory);
		return g_steal_pointer(&substitute);
	}
	/* A child that then cannot read it is named as unchecked. */
	if (can_spell(library))
		return g_strdup(library);
	if (can_spell(substitute) && symlink(library, substitute) == 0)
		return g_steal_pointer(&substitute);
	message_fail(error, "LD_PRELOAD cannot name %s; move it to a path without blanks, ':' or '$'", library);
	return NULL;
}

/* jemalloc cannot be loaded this late, but RTLD_NOLOAD still searches, and sets an error only if it finds nothing. */
static bool jemalloc_is_installed(void)
{
	dlerror();
	return dlopen(JEMALLOC, RTLD_LAZY | RTLD_NOLOAD) || !dlerror();
}

/* Leaves out the library of an outer run: two of them in one process would each count the other's work. */
static void add_inherited(GString *list)
{
	const char *inherited = g_getenv("LD_PRELOAD");
	g_auto(GStrv) entries = g_strsplit_set(inherited ? inherited : "", SEPARATORS, -1);

	for (char **entry = entries; *entry; entry++) {
		g_autofree char *name = g_path_get_basename(*entry);

		if (**entry && strcmp(name, LIBRARY) != 0)
			g_string_append_printf(list, ":%s", *entry);
	}
}

/* The runtime adds it to the search path of each Python interpreter. */
static void export_plugin(const char *library)
{
	static const char *const places[] = { "leaktrace/python", "../python" /* in the build tree */ };
	g_autofree char *directory = g_path_get_dirname(library);

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *path = g_canonicalize_filename(places[i], directory);
		g_autofree char *plugin = g_build_filename(path, "pytest_leaktrace.py", NULL);

		if (!strchr(path, ':') && access(plugin, R_OK) == 0) {
			g_setenv(RUN_PLUGIN_VARIABLE, path, true);
			return;
		}
	}
}

bool preload_export(const struct options *options, const char *directory, GError **error)
{
	g_autofree char *library = preload_find_library(error);
	g_autofree char *path = library ? loadable_path(library, directory, error) : NULL;

	if (!path)
		return false;
	g_autoptr(GString) list = g_string_new(path);

	if (options->allocator == ALLOCATOR_JEMALLOC) {
		if (!jemalloc_is_installed())
			return message_fail(error, "the jemalloc allocator needs " JEMALLOC
						   ", which is not installed; on Debian it is in libjemalloc2");
		g_string_append(list, ":" JEMALLOC);
	}
	add_inherited(list);
	export_plugin(library);
	g_setenv("LD_PRELOAD", list->str, true);
	return true;
}
