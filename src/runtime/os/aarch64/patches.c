#include "runtime/os/patches.h"

void (*patches_on_request)(const struct registers *registers, const uintptr_t *words, uintptr_t *result);

bool patches_are_available(void)
{
	return false;
}

bool patches_take_requests(const Elf64_Phdr *segment, uintptr_t bias)
{
	(void)segment, (void)bias;
	return false;
}

bool patches_take_exit_of_go(const Elf64_Phdr *segment, uintptr_t bias)
{
	(void)segment, (void)bias;
	return false;
}
