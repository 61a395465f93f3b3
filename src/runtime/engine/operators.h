/*
 * Finds C++ operators that the wrappers do not see. Through those, new arrives as malloc and delete as free, often by a
 * tail call that leaves no frame; so while a program has any, a release of the wrong family proves nothing.
 */
#pragma once

#include <stdbool.h>

struct unseen_operators {
	bool are_copied; /* a module has libstdc++'s linked into it, and does not export them */
	bool are_bound;  /* a module has bound past the wrappers, as under RTLD_DEEPBIND; new[] then arrives as new */
};

/* Takes the loader's lock, and reads every module if one has been loaded since the last call. */
struct unseen_operators operators_find_unseen(void);
