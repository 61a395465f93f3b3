/* What os/arch.h needs to know about x86-64 at compile time. */
#pragma once

#include <stdint.h>

/* As in the names of libunwind's functions. */
#define MACHINE_NAME "x86_64"

/* DWARF's register numbers. */
enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_RETURN = 16, REGISTER_COUNT = 17 };

/* rbx, rbp and r12 to r15. */
#define CALLEE_SAVED_REGISTERS 0xf048U

/* A leaf function may keep data this far below the stack pointer. */
enum { RED_ZONE = 128, INSTRUCTION_ALIGNMENT = 1 };
/* How a seccomp filter knows this architecture. */
#define MACHINE_AUDIT_ARCH AUDIT_ARCH_X86_64
/* The system calls that arch_spawn() can use. */
#define MACHINE_SPAWN_CALLS SYS_clone, SYS_vfork

static inline long machine_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;
	long result;

	__asm__ volatile("syscall"
			 : "=a"(result)
			 : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return result;
}

static inline uintptr_t machine_code_address(uintptr_t return_address)
{
	return return_address;
}
