#include "runtime/os/client_calls.h"

#include "runtime/os/probes.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

#include <string.h>
#include <sys/mman.h>

void (*client_calls_handler)(const struct registers *registers, const uintptr_t *words, uintptr_t *result);

void client_calls_entry(void);

/* A call through the thread pointer reaches the runtime from any distance, and needs no register. */
static __thread __attribute__((tls_model("initial-exec"))) void (*volatile entry)(void) = client_calls_entry;

/* rol $3, $13, $61 and $51 of %rdi; xchg %rbx, %rbx */
static const uint8_t request[] = { 0x48, 0xc1, 0xc7, 0x03, 0x48, 0xc1, 0xc7, 0x0d, 0x48, 0xc1,
				   0xc7, 0x3d, 0x48, 0xc1, 0xc7, 0x33, 0x48, 0x87, 0xdb };

/* lea -128(%rsp), %rsp; call *%fs:OFFSET; nop. The callee gives the red zone back as it returns. */
static const uint8_t call[sizeof request] = { 0x48, 0x8d, 0x64, 0x24, 0x80, 0x64, 0xff, 0x14, 0x25, 0,
					      0,    0,    0,    0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00 };
enum { OFFSET_IN_CALL = 9 };

bool client_calls_are_available(void)
{
	return probes_are_available();
}

static uint8_t *find_request(uintptr_t from, uintptr_t end)
{
	return IN_LIBC(memmem)((const void *)from, end - from, request, sizeof request);
}

bool client_calls_patch(struct range code, int protection)
{
	int32_t offset = (int32_t)((const volatile char *)&entry - (const char *)__builtin_thread_pointer());
	uintptr_t page = align_down(code.start, system_page_size);
	uint8_t *at = find_request(code.start, code.end);

	if (!at)
		return true;
	if (SYSCALL(SYS_mprotect, page, code.end - page, protection | PROT_WRITE) != 0)
		return false;
	for (; at; at = find_request((uintptr_t)at, code.end)) {
		memcpy(at, call, sizeof call);
		memcpy(at + OFFSET_IN_CALL, &offset, sizeof offset);
	}
	SYSCALL(SYS_mprotect, page, code.end - page, protection);
	return true;
}
