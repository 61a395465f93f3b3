#include "runtime/base/admission.h"

#include "runtime/base/memory.h"
#include "runtime/os/system.h"

#include <sys/mman.h>
#include <time.h>

enum { SLEEP_TIME = MILLISECOND / 10, MAX_SLEEPS = 200 };

struct admission *admission;
static uint32_t last_number;

bool admission_start(void)
{
	size_t size = align_up(sizeof *admission, system_page_size);

	admission = memory_map(size);
	return admission && SYSCALL(SYS_madvise, admission, size, MADV_WIPEONFORK) == 0;
}

void admission_open(void)
{
	admission->number = ++last_number;
}

void admission_close(void)
{
	admission->number = 0;
}

bool admission_is_open(void)
{
	return admission && admission->number;
}

/* It sleeps in ppoll: nanosleep would make the kernel forget how to resume the call that this thread was waiting in. */
bool admission_drain(void)
{
	for (size_t shard = 0, sleeps = 0; shard < COUNT_OF(admission->shards); shard++) {
		while (admission->shards[shard].inside) {
			if (++sleeps > MAX_SLEEPS)
				return false;
			SYSCALL(SYS_ppoll, NULL, 0, (&(struct timespec){ 0, SLEEP_TIME }));
		}
	}
	return true;
}

/* If a signal handler forked, the wrapper that it interrupted has left without being counted. */
void admission_restart_in_child(void)
{
	for (size_t shard = 0; shard < COUNT_OF(admission->shards); shard++)
		admission->shards[shard].inside = 0;
}
