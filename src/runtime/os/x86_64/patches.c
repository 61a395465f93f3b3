#include "runtime/os/patches.h"

#include "runtime/os/probes.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

#include <string.h>
#include <sys/mman.h>

void (*patches_on_request)(const struct registers *registers, const uintptr_t *words, uintptr_t *result);

typedef void entry_point(void);

entry_point patches_request_entry, patches_exit_entry;

/* A call through the thread pointer reaches the runtime from any distance, and needs no register. */
static __thread __attribute__((tls_model("initial-exec")))
entry_point *volatile entries[] = { patches_request_entry, patches_exit_entry };

#define CALL_THROUGH_FS 0x64, 0xff, 0x14, 0x25

struct patch {
	size_t size;
	uint8_t before[19], after[19];
	size_t entry, place_of_offset;
};

/*
 * Before: rol $3, $13, $61 and $51 of %rdi; xchg %rbx, %rbx.
 * After: lea -128(%rsp), %rsp; call; nop. The callee gives the red zone back as it returns.
 */
static const struct patch request = { 19,
				      { 0x48, 0xc1, 0xc7, 0x03, 0x48, 0xc1, 0xc7, 0x0d, 0x48, 0xc1, 0xc7, 0x3d, 0x48,
					0xc1, 0xc7, 0x33, 0x48, 0x87, 0xdb },
				      { 0x48, 0x8d, 0x64, 0x24, 0x80, CALL_THROUGH_FS, 0, 0, 0, 0, 0x66, 0x0f, 0x1f,
					0x44, 0x00, 0x00 },
				      0,
				      9 };

/* Before: mov 8(%rsp), %edi; mov $SYS_exit_group, %eax; syscall; ret. The first of those stays. */
static const struct patch exit_of_go = { 12,
					 { 0x8b, 0x7c, 0x24, 0x08, 0xb8, 0xe7, 0x00, 0x00, 0x00, 0x0f, 0x05, 0xc3 },
					 { 0x8b, 0x7c, 0x24, 0x08, CALL_THROUGH_FS },
					 1,
					 8 };

bool patches_are_available(void)
{
	return probes_are_available();
}

static uint8_t *find(const struct patch *patch, uintptr_t from, uintptr_t end)
{
	return IN_LIBC(memmem)((const void *)from, end - from, patch->before, patch->size);
}

static bool apply(const struct patch *patch, const Elf64_Phdr *segment, uintptr_t bias)
{
	int32_t offset = (int32_t)((const volatile char *)&entries[patch->entry] - (char *)__builtin_thread_pointer());
	int protection = PROT_READ | PROT_EXEC | (segment->p_flags & PF_W ? PROT_WRITE : 0);
	uintptr_t start = bias + segment->p_vaddr, end = start + segment->p_filesz;
	uintptr_t page = align_down(start, system_page_size);
	bool is_code = segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_X)) == (PF_R | PF_X);
	uint8_t *at = is_code ? find(patch, start, end) : NULL;

	if (!at)
		return true;
	if (SYSCALL(SYS_mprotect, page, end - page, protection | PROT_WRITE) != 0)
		return false;
	for (; at; at = find(patch, (uintptr_t)at, end)) {
		memcpy(at, patch->after, patch->size);
		memcpy(at + patch->place_of_offset, &offset, sizeof offset);
	}
	SYSCALL(SYS_mprotect, page, end - page, protection);
	return true;
}

bool patches_take_requests(const Elf64_Phdr *segment, uintptr_t bias)
{
	return apply(&request, segment, bias);
}

bool patches_take_exit_of_go(const Elf64_Phdr *segment, uintptr_t bias)
{
	return apply(&exit_of_go, segment, bias);
}
