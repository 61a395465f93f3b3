#include "tool/symbols/python_paths.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

static bool matches(const char *pattern, const char *path)
{
	return fnmatch(pattern, path, FNM_EXTMATCH) == 0;
}

static bool is_in_packages(const char *path)
{
	return strstr(path, "/site-packages/") || strstr(path, "/dist-packages/");
}

bool python_paths_is_interpreter(const char *path)
{
	const char *slash = strrchr(path, '/');

	return strstr(path, "/lib-dynload/") ||
	       matches("@(python*([0-9.])*([dt])|libpython3*.so*)", slash ? slash + 1 : path);
}

bool python_paths_is_condas(const char *path)
{
	const char *lib = g_strrstr(path, "/lib/");
	g_autofree char *records = lib ? g_strdup_printf("%.*s/conda-meta", (int)(lib - path), path) : NULL;

	return records && !is_in_packages(path) && g_file_test(records, G_FILE_TEST_IS_DIR);
}

bool python_paths_is_packaged(const char *path)
{
	return is_in_packages(path) || python_paths_is_condas(path);
}

bool python_paths_is_library_source(const char *path)
{
	return is_in_packages(path) || strstr(path, "/lib/python3.") || strstr(path, "/lib64/python3.") ||
	       strstr(path, "/include/python3.") || g_str_has_suffix(path, "/pytest_leaktrace.py");
}
