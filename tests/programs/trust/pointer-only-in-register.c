// what: A running thread holds the only pointer to a block in the widest vector register that it has.
// expect: exit=0
#include "../hosts/host.h"

#include <stdint.h>

static volatile int is_holding;
static volatile uintptr_t disguised;

static void *hold(void *unused)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx512f"))
		__asm__ volatile("not %0; vpbroadcastq %0, %%zmm31; xor %0, %0; movl $1, %1; 1: jmp 1b"
				 :
				 : "a"(disguised), "m"(is_holding));
	if (__builtin_cpu_supports("avx"))
		__asm__ volatile("not %0; vmovq %0, %%xmm1; vinsertf128 $1, %%xmm1, %%ymm2, %%ymm2; vpxor %%xmm1, "
				 "%%xmm1, %%xmm1;"
				 "xor %0, %0; movl $1, %1; 1: jmp 1b"
				 :
				 : "a"(disguised), "m"(is_holding));
	__asm__ volatile("not %0; movq %0, %%xmm9; xor %0, %0; movl $1, %1; 1: jmp 1b"
			 :
			 : "a"(disguised), "m"(is_holding));
#else
	/* A register that functions preserve, across a wait in libc. */
	__asm__ volatile("mvn %0, %0; fmov d9, %0; mov %0, 1; str %w0, %1; 1: bl pause; b 1b"
			 :
			 : "r"(disguised), "m"(is_holding));
#endif
	return NULL;
}

__attribute__((noipa)) static void allocate(void)
{
	disguised = ~(uintptr_t)malloc(123);
}

int main(void)
{
	allocate();
	start_thread(hold);
	while (!is_holding)
		sched_yield();
	puts("ok");
}
