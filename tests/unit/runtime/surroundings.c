/* Stands in for the parts of the runtime that need a traced process around them. */
#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/os/arch.h"
#include "runtime/os/pages.h"
#include "runtime/os/system.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void lock_acquire(void)
{
	pthread_mutex_lock(&mutex);
}

void lock_release(void)
{
	pthread_mutex_unlock(&mutex);
}

long system_make_call(long number, long a, long b, long c, long d, long e, long f)
{
	return machine_syscall(number, a, b, c, d, e, f);
}

void process_give_up(const char *reason)
{
	fprintf(stderr, "%s\n", reason);
	abort();
}

void pages_each_touched(struct range range, void (*visit)(struct range part, void *data), void *data)
{
	visit(range, data);
}
