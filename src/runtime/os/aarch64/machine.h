/* What os/arch.h needs to know about arm64 at compile time. */
#pragma once

#include <stdint.h>

/* As in the names of libunwind's functions. */
#define MACHINE_NAME "aarch64"

/* DWARF's register numbers. */
enum { REGISTER_FP = 29, REGISTER_RETURN = 30, REGISTER_SP = 31, REGISTER_COUNT = 32 };

/* x19 to x29. */
#define CALLEE_SAVED_REGISTERS 0x3ff80000U

enum { RED_ZONE = 0, INSTRUCTION_ALIGNMENT = 4 };
#define MACHINE_AUDIT_ARCH AUDIT_ARCH_AARCH64
#define MACHINE_SPAWN_CALLS SYS_clone

static inline long machine_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = a;
	register long x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d;
	register long x4 __asm__("x4") = e;
	register long x5 __asm__("x5") = f;

	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
	return x0;
}

/* Strips the pointer authentication code, which lies above the 48 bits of a user address. */
static inline uintptr_t machine_code_address(uintptr_t return_address)
{
	return return_address & ((1UL << 48) - 1);
}
