/* File names with %p and %e. */
#pragma once

/*
 * `directory`, which may be NULL, is the one that a relative pattern was joined to: it is no pattern itself, whatever
 * its name. The caller frees the result.
 */
char *pattern_expand(const char *pattern, const char *directory, int pid, const char *executable);
