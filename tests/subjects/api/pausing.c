/* Pausing for the process and for one thread. */
#include "cases.h"

#include <stdio.h>

CASE(pausing)
{
	void *freed_while_paused = kept = malloc(1), *child = malloc(2);

	leaktrace_disable();
	printf("%d ", leaktrace_is_enabled());
	lose(10);
	on_thread(lose_40);
	free(freed_while_paused);
	*(void **)(passing = malloc(8)) = child;
	kept = malloc(16);
	leaktrace_enable();
	free(kept);
	leaktrace_disable_thread();
	leaktrace_disable_thread();
	leaktrace_enable_thread();
	lose(20);
	on_thread(lose_40);
	leaktrace_enable_thread();
	printf("%d\n", leaktrace_is_enabled());
	lose(100);
}

CASE(start_paused)
{
	lose(10);
	leaktrace_enable_thread();
	lose(20);
	on_thread(lose_40);
	leaktrace_enable();
	lose(100);
}
