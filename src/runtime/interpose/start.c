#include "runtime/interpose/start.h"

#include "runtime/interpose/exit.h"
#include "runtime/interpose/fork.h"
#include "runtime/interpose/guarded.h"
#include "runtime/interpose/heritage.h"
#include "runtime/interpose/jemalloc.h"
#include "runtime/interpose/libraries.h"
#include "runtime/interpose/malloc.h"
#include "runtime/interpose/mmap.h"
#include "runtime/interpose/new.h"
#include "runtime/interpose/signals.h"
#include "runtime/live/profile.h"
#include "runtime/os/glibc.h"
#include "runtime/os/process.h"
#include "runtime/os/symbols.h"
#include "runtime/record/context.h"
#include "runtime/report/finish.h"
#include "runtime/report/requests.h"

bool start_is_done;

/* The library is linked with -z initfirst: there is one thread, and not even libc's constructors have run. */
__attribute__((constructor)) void start_runtime(void)
{
	if (start_is_done)
		return;
	start_is_done = true;
	symbols_start();
	process_start(symbols_self()->l_name);
	glibc_start();
	mmap_start();
	heap_start();
	frames_start();
	context_start();
	counters_start(settings.live || options_need_profile(&settings));
	malloc_start();
	jemalloc_start();
	libraries_start();
	new_start();
	finish_start();
	requests_listen();
	live_profile_start();
	api_start();
	heritage_start();
	fork_start();
	exit_start();
	signals_start();
	guarded_start();
}
