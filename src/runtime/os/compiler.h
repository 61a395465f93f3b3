/* Short names for the compiler extensions that the runtime uses throughout. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define EXPORT __attribute__((visibility("default")))
/* On a variable's declaration: lets other files address it directly rather than through the GOT. */
#define INTERNAL __attribute__((visibility("hidden")))

/* On a variable of a page or more. The linker sorts by alignment, so the small ones then share a few pages. */
#define BULKY __attribute__((aligned(128)))

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Keeps the compiler from moving memory accesses past a point where a signal handler may look. */
#define SIGNAL_FENCE() atomic_signal_fence(memory_order_seq_cst)

/* Keeps the compiler from computing a value anew wherever it is used. */
#define KEEP_IN_REGISTER(variable) __asm__("" : "+r"(variable))
/* The same, and it is computed before the next atomic store. */
#define COMPUTE_NOW(variable) __asm__ volatile("" : "+r"(variable))

#define LOAD_RELAXED(object) atomic_load_explicit(object, memory_order_relaxed)
#define LOAD_ACQUIRE(object) atomic_load_explicit(object, memory_order_acquire)
#define STORE_RELAXED(object, value) atomic_store_explicit(object, value, memory_order_relaxed)
#define STORE_RELEASE(object, value) atomic_store_explicit(object, value, memory_order_release)

/* A word of the program's memory, whatever type and alignment the program gave it. */
typedef uintptr_t any_word __attribute__((may_alias, aligned(1)));

struct range {
	uintptr_t start, end;
};

ALWAYS_INLINE bool range_holds(struct range range, uintptr_t address)
{
	return address - range.start < range.end - range.start;
}

ALWAYS_INLINE uintptr_t align_down(uintptr_t value, uintptr_t alignment)
{
	return value & ~(alignment - 1);
}

ALWAYS_INLINE uintptr_t align_up(uintptr_t value, uintptr_t alignment)
{
	return align_down(value + alignment - 1, alignment);
}

ALWAYS_INLINE bool is_power_of_two(uint64_t value)
{
	return value && !(value & (value - 1));
}

ALWAYS_INLINE uint64_t smaller(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

ALWAYS_INLINE uint64_t larger(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* The baseline of x86-64 has no instruction for it, and the compiler would make a call. */
ALWAYS_INLINE unsigned count_bits(uint64_t word)
{
	word -= word >> 1 & 0x5555555555555555;
	word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
	return (unsigned)(((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

/* Fibonacci hashing: take the high bits of the result. */
ALWAYS_INLINE uint64_t hash_word(uint64_t word)
{
	return word * 0x9e3779b97f4a7c15;
}
