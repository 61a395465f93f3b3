#include "common/heap_functions.h"

#define LIBC_NAME(id, symbol, ...) #symbol,
#define OTHER_NAME(id, name, ...) name,
const char *const heap_function_names[HEAP_FUNCTIONS] = { HEAP_FUNCTION_TABLE(LIBC_NAME, OTHER_NAME) };
