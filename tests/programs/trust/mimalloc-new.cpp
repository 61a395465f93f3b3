// what: With mimalloc's documented replacement of new, a dropped object leaks and a kept one holds its string.
// build: -lmimalloc
// skip: qemu: the cross build has no mimalloc
// needs: system-libraries
// expect: definite=1/8
#include <cstdio>
#include <cstring>
#include <mimalloc-new-delete.h>

struct Config {
	char *name;
};
Config *volatile kept, *volatile dropped;

__attribute__((noinline)) static void load()
{
	kept = new Config{ strdup("reachable until exit") };
	dropped = new Config{};
	dropped = nullptr;
}

int main()
{
	load();
	std::puts("ok");
}
