#include "runtime/engine/operators.h"

#include "runtime/base/assertions.h"
#include "runtime/os/loader.h"
#include "runtime/os/symbols.h"

#include <string.h>

/* Guarded by the loader's lock. What has been found stays, because blocks outlive their module. */
static struct unseen_operators found;
static unsigned long long loads_examined;

/* operator new brings the type name of what it throws. In a symbol's name, "_ZT" and a letter come before that. */
static bool names_bad_alloc(const char *start, size_t size)
{
	static const char name[] = "St9bad_alloc";

	for (size_t at = 4; at + sizeof name <= size; at++)
		if (start[at] == *name && memcmp(start + at, name, sizeof name) == 0 &&
		    memcmp(start + at - 4, "_ZT", 3) != 0)
			return true;
	return false;
}

static bool has_hidden_copy(const struct link_map *object, const struct dl_phdr_info *module)
{
	if (object == symbols_self() || symbols_in(object, "_ZTSSt9bad_alloc").address)
		return false;
	for (const Elf64_Phdr *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++)
		if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R &&
		    names_bad_alloc((const char *)(module->dlpi_addr + segment->p_vaddr), segment->p_filesz))
			return true;
	return false;
}

static void examine_binding(const struct link_map *object, const char *name, uintptr_t slot, void *unused)
{
	static const char *const operators[] = { "_Znwm", "_Znam", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm" };

	(void)unused;
	for (size_t i = 0; i < COUNT_OF(operators); i++) {
		const struct link_map *target =
			strcmp(name, operators[i]) ? NULL : loader_find(*(const any_word *)slot).object;

		/* Until its first call, a lazy reference leads into its own module. */
		found.are_bound |= target && target != object && target != symbols_self();
	}
}

static int examine_module(struct dl_phdr_info *module, size_t size, void *unused)
{
	const struct link_map *object = NULL;

	(void)size, (void)unused;
	for (size_t i = 0; !object && i < module->dlpi_phnum; i++)
		if (module->dlpi_phdr[i].p_type == PT_LOAD)
			object = loader_find(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr).object;
	if (object) {
		found.are_copied = found.are_copied || has_hidden_copy(object, module);
		symbols_each_reference(object, examine_binding, NULL);
	}
	return 0;
}

static int examine_if_changed(struct dl_phdr_info *first, size_t size, void *result)
{
	(void)size;
	if (first->dlpi_adds != loads_examined)
		dl_iterate_phdr(examine_module, NULL);
	loads_examined = first->dlpi_adds;
	*(struct unseen_operators *)result = found;
	return 1;
}

struct unseen_operators operators_find_unseen(void)
{
	ASSERT_UNLOCKED();
	struct unseen_operators result = { 0 };

	dl_iterate_phdr(examine_if_changed, &result);
	return result;
}
