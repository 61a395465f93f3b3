// what: Blocks pass freely between tcmalloc's own functions and the standard ones, and a failed tc_new throws.
// build: -ltcmalloc_minimal
// skip: qemu: the cross build has no tcmalloc
// skip: jemalloc: the standard functions are then another allocator's
// needs: system-libraries
// expect: definite=2/70
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <gperftools/tcmalloc.h>
#include <new>

void *volatile kept, *volatile sink;

__attribute__((noipa)) static void work()
{
	char **holder = static_cast<char **>(tc_malloc(8));

	*holder = strdup("reachable until exit");
	kept = tc_realloc(holder, 300);
	tc_free(sink = malloc(10));
	free(sink = tc_calloc(2, 10));
	tc_delete(sink = operator new(16));
	operator delete(sink = tc_new(16));
	sink = tc_realloc(tc_malloc(5), 0);
	sink = tc_newarray(30);
	sink = tc_memalign(64, 40);
	sink = nullptr;
}

int main()
{
	work();
	try {
		sink = tc_new(1UL << 60);
	} catch (const std::bad_alloc &) {
		std::puts("ok");
	}
}
