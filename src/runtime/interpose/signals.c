/*
 * The wrappers that keep the runtime's signal handlers and signal stacks from the program, and that see
 * test frameworks set theirs.
 */
#include "runtime/engine/signals.h"
#include "runtime/frameworks/frameworks.h"
#include "runtime/os/symbols.h"

EXPORT int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
	frameworks_note_action(sig, act, oact, THIS_CALLER());
	return signals_set_action(sig, act, oact);
}

EXPORT int sigaltstack(const stack_t *ss, stack_t *oss)
{
	return signals_set_stack(ss, oss);
}

#define DEFINE_SIGNAL(name)                                                                     \
	EXPORT sighandler_t wrapped_##name(int, sighandler_t) __asm__(#name);                   \
	sighandler_t wrapped_##name(int signal, sighandler_t handler)                           \
	{                                                                                       \
		static void *_Atomic real;                                                      \
                                                                                                \
		frameworks_note_handler(signal, handler, THIS_CALLER());                        \
		return signals_set_handler(symbols_cached_next(&real, #name), signal, handler); \
	}

DEFINE_SIGNAL(signal)
DEFINE_SIGNAL(bsd_signal)
DEFINE_SIGNAL(sysv_signal)
DEFINE_SIGNAL(__sysv_signal)
DEFINE_SIGNAL(sigset)
