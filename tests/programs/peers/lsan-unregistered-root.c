// what: A mapping that the program has unregistered with __lsan_unregister_root_region keeps nothing alive.
// expect: definite=1/40
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

void __lsan_register_root_region(const void *, size_t) __attribute__((weak));
void __lsan_unregister_root_region(const void *, size_t) __attribute__((weak));

__attribute__((noinline)) static void use(void)
{
	void **region = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	__lsan_register_root_region(region, 4096);
	region[0] = malloc(40);
	__lsan_unregister_root_region(region, 4096);
}

int main(void)
{
	use();
	puts("ok");
}
