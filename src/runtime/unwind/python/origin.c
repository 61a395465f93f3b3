#include "runtime/unwind/python/origin.h"

#include "common/prefix.h"

static bool contains(const char *text, const char *part)
{
	while (*text && !starts_with(text, part))
		text++;
	return *text;
}

enum python_origin python_origin_of(const char *path)
{
	if (contains(path, "/lib-dynload/"))
		return ORIGIN_STANDARD_LIBRARY;
	if (starts_with(path, "/usr/lib") || starts_with(path, "/lib/") || starts_with(path, "/lib64/"))
		return ORIGIN_SYSTEM;
	return contains(path, "/site-packages/") || contains(path, "/dist-packages/") ? ORIGIN_PACKAGE : ORIGIN_USER;
}
