/* Expands %p (the process id) and %e (the executable's name) in file names. */
#pragma once

/*
 * `directory` is what a relative pattern was joined to, or NULL. Nothing in that part of the path is expanded. The
 * caller frees the result.
 */
char *pattern_expand(const char *pattern, const char *directory, int pid, const char *executable);
