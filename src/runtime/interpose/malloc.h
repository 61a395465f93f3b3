/* The wrappers of the C allocation functions. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* Checks that the program's calls do reach the wrappers, and sees to it that those of RTLD_DEEPBIND libraries will. */
void malloc_start(void);
