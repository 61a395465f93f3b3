#include "runtime/unwind/python/origin.h"

#include <stdbool.h>
#include <string.h>

static bool contains(const char *text, const char *part)
{
	while (*text && strncmp(text, part, strlen(part)) != 0)
		text++;
	return *text;
}

enum python_origin python_origin_of(const char *path)
{
	if (contains(path, "/lib-dynload/"))
		return ORIGIN_STANDARD_LIBRARY;
	if (strncmp(path, "/usr/lib", strlen("/usr/lib")) == 0 || strncmp(path, "/lib", strlen("/lib")) == 0)
		return ORIGIN_SYSTEM;
	return contains(path, "/site-packages/") || contains(path, "/dist-packages/") ? ORIGIN_PACKAGE : ORIGIN_USER;
}
