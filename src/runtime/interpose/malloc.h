/* The wrappers of the C allocation functions. */
#pragma once

/* Checks that the program's calls do reach the wrappers, and sees to it that those of RTLD_DEEPBIND libraries will. */
void malloc_start(void);
