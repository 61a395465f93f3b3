/* The flags that Valgrind takes from ~/.valgrindrc, VALGRIND_OPTS and ./.valgrindrc. */
#pragma once

#include <glib.h>

struct valgrind_default {
	char *name;  /* without dashes or the prefix "memcheck:" */
	char *value; /* NULL if it has no '=' */
	const char *source;
};

/* In that order, and without those for other tools. The caller frees the array. */
GArray *valgrind_defaults_read(void);
