// what: A library in a namespace of its own, with a second libc, allocates and keeps a block of the program.
// lib:
// expect: definite=1/100
// stack: lose_block
#include "host.h"

#include <dlfcn.h>

#ifdef LIB

static void *volatile kept;

void plugin_keep(void *block)
{
	churn(300);
	kept = block;
}

#else

__attribute__((noipa)) static void use_plugin(void)
{
	void *plugin = dlmopen(LM_ID_NEWLM, "./libcase.so", RTLD_NOW);
	assert(plugin);
	void (*keep)(void *) = dlsym(plugin, "plugin_keep");
	keep(malloc(5000));
	churn(400);
}

int main(void)
{
	use_plugin();
	lose_block();
	puts("ok");
	return 0;
}

#endif
