#include "runtime/os/client_calls.h"

void (*client_calls_handler)(const struct registers *registers, const uintptr_t *words, uintptr_t *result);

bool client_calls_are_available(void)
{
	return false;
}

bool client_calls_patch(struct range code, int protection)
{
	(void)code, (void)protection;
	return false;
}
