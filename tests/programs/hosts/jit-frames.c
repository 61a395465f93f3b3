// what: Allocation under generated code with no unwind table and a wild frame pointer keeps its inner frames.
// expect: definite=1/100
// stack: lose_block < callback
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __aarch64__
static const unsigned call_argument[] = {
	0xa9bf7bfd, // stp x29, x30, [sp, #-16]!
	0xd2ce001d, // mov x29, #0x700000000000
	0xd63f0000, // blr x0
	0xa8c17bfd, // ldp x29, x30, [sp], #16
	0xd65f03c0, // ret
};
#else
static const unsigned char call_argument[] = {
	0x55,                                     // push %rbp
	0x48, 0xbd, 0x10, 0, 0, 0, 0, 0x70, 0, 0, // movabs $0x700000000010, %rbp
	0x55, 0x55,                               // push %rbp, twice
	0xff, 0xd7,                               // call *%rdi
	0x5d, 0x5d, 0x5d,                         // pop %rbp, three times
	0xc3,                                     // ret
};
#endif

static int calls;

__attribute__((noipa)) static void lose_block(void)
{
	void *volatile block = malloc(100);
	block = NULL;
}

__attribute__((noipa)) static void churn(size_t size)
{
	void *volatile block = malloc(size);
	assert(block);
	free(block);
}

static void callback(void)
{
	churn(300);
	if (calls == 50)
		lose_block();
	calls++;
}

int main(void)
{
	for (int i = 0; i < 100; i++) {
		// The code ends where its mapping ends, so nothing can be read beyond it.
		char *pages = mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		assert(pages != MAP_FAILED && mprotect(pages, 4096, PROT_READ | PROT_WRITE) == 0);
		void *code = memcpy(pages + 4096 - sizeof call_argument, call_argument, sizeof call_argument);
		assert(mprotect(pages, 4096, PROT_READ | PROT_EXEC) == 0);
		__builtin___clear_cache(code, pages + 4096);
		((void (*)(void (*)(void)))code)(callback);
		munmap(pages, 8192);
	}
	assert(calls == 100);
	puts("ok");
	return 0;
}
