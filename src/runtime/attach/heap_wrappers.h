/*
 * The allocation functions' wrappers in an attached process. They only watch: the allocator gets every call as the
 * program made it, no block is cleared or held back, and a pointer from before the attach is no error.
 */
#pragma once

/* Adds them to the bindings. It gives up on the process if its calls of malloc cannot be seen. */
void heap_wrappers_start(void);
