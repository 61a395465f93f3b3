/*
 * The code that a borrowed thread runs, and its data; stub.S includes this too.
 *
 * The stub starts with the stack pointer at a stub_frame. It blocks all signals, maps an area, moves to a stack there,
 * and saves the vector registers. Then it makes one call after another, as long as it finds a new one each time that it
 * has passed stub_asks. Without one it undoes all that, and goes on with the program. So it needs nobody to finish.
 */
#pragma once

/* The area, from its start: a stack, a stub_control, the vector registers, and room for the calls' data. */
#define STUB_STACK_SIZE 0x40000
#define STUB_VECTORS 0x1000 /* these two are from the control */
#define STUB_DATA 0x3000
#define STUB_AREA_SIZE 0x100000

#define STUB_CALL_SIZE 40
#define STUB_CALLS 3
#define STUB_SAVED 120 /* the offset of `errno_address` */

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

/* It ends where the red zone begins. */
struct stub_frame {
	uint64_t all_signals, former_signals;
	uint64_t r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax, flags, pc;
};

struct stub_call {
	uint64_t function; /* 0 for none */
	uint64_t arguments[3];
	uint64_t result_address;
};

struct stub_control {
	struct stub_call next, last[STUB_CALLS - 1];
	/* These two are put back at the very end, unless the address is 0. */
	uint64_t errno_address, errno_value;
	uint64_t word_address, word_value;
	uint64_t result;
};

_Static_assert(sizeof(struct stub_call) == STUB_CALL_SIZE && offsetof(struct stub_control, errno_address) == STUB_SAVED,
	       "the stub knows this layout");

/* The middle two each follow a system call. At the first of them, rbx has the control's address. */
extern const char stub_start[], stub_asks[], stub_leaves[], stub_end[];
#endif
