/* Says whose a native module is, by its path. */
#pragma once

enum python_origin {
	ORIGIN_STANDARD_LIBRARY,
	ORIGIN_SYSTEM,  /* the distribution installed it */
	ORIGIN_PACKAGE, /* pip or conda did: it may be the user's, or anyone's */
	ORIGIN_USER,
};

enum python_origin python_origin_of(const char *path);
