// what: mimalloc's own functions allocate, resize and release like malloc's, and a destroyed heap takes its blocks along.
// build: -lmimalloc
// skip: qemu: the cross build has no mimalloc
// needs: system-libraries
// expect: definite=4/1206 indirect=1/11
#include "../hosts/host.h"

#include <mimalloc.h>
#include <stdint.h>
#include <string.h>

static void *volatile kept, *volatile sink;

__attribute__((noipa)) static void work(void)
{
	mi_heap_t *heap = mi_heap_new();
	void **holder = mi_malloc(16), *aligned = NULL;

	holder[1] = malloc(21);
	kept = mi_realloc(holder, 5000);
	assert(!mi_reallocn(kept, SIZE_MAX, 2) && !mi_expand(kept, 1 << 20));
	mi_free(mi_recalloc(mi_calloc(3, 8), 30, 8));
	for (int i = 0; i < 1000; i++)
		sink = i % 2 ? mi_heap_malloc(heap, 1 + i) : mi_heap_malloc_aligned(heap, 1 + i, 256);
	mi_heap_destroy(heap);

	holder = mi_zalloc(100);
	*(void *volatile *)holder = mi_malloc(11);
	sink = mi_strdup("hello");
	sink = mi_mallocn(10, 10);
	assert(mi_posix_memalign(&aligned, 64, 1000) == 0);
	sink = NULL;
}

int main(void)
{
	work();
	puts("ok");
}
