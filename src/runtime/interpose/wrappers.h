/*
 * The one table of the names that the library exports in place of the program's own. The linker's list of exports is
 * made from it, so a wrapper that is not here stays hidden, and a row without a wrapper does not link. libc's
 * allocation functions come from HEAP_FUNCTION_TABLE.
 */
#pragma once

#include "common/heap_functions.h"

#include <stdbool.h>

/* clang-format off */
/* Each operator: its mangled name, its function, and whether it takes an alignment. */
#define NEW_OPERATORS(X)                                          \
	X(_Znwm, FUNCTION_NEW, false)                             \
	X(_Znam, FUNCTION_NEW_ARRAY, false)                       \
	X(_ZnwmRKSt9nothrow_t, FUNCTION_NEW, false)               \
	X(_ZnamRKSt9nothrow_t, FUNCTION_NEW_ARRAY, false)         \
	X(_ZnwmSt11align_val_t, FUNCTION_NEW, true)               \
	X(_ZnamSt11align_val_t, FUNCTION_NEW_ARRAY, true)         \
	X(_ZnwmSt11align_val_tRKSt9nothrow_t, FUNCTION_NEW, true) \
	X(_ZnamSt11align_val_tRKSt9nothrow_t, FUNCTION_NEW_ARRAY, true)

/* For these: whether it takes a size, and whether an alignment. */
#define DELETE_OPERATORS(X)                                                  \
	X(_ZdlPv, FUNCTION_DELETE, false, false)                             \
	X(_ZdaPv, FUNCTION_DELETE_ARRAY, false, false)                       \
	X(_ZdlPvm, FUNCTION_DELETE, true, false)                             \
	X(_ZdaPvm, FUNCTION_DELETE_ARRAY, true, false)                       \
	X(_ZdlPvRKSt9nothrow_t, FUNCTION_DELETE, false, false)               \
	X(_ZdaPvRKSt9nothrow_t, FUNCTION_DELETE_ARRAY, false, false)         \
	X(_ZdlPvSt11align_val_t, FUNCTION_DELETE, false, true)               \
	X(_ZdaPvSt11align_val_t, FUNCTION_DELETE_ARRAY, false, true)         \
	X(_ZdlPvmSt11align_val_t, FUNCTION_DELETE, true, true)               \
	X(_ZdaPvmSt11align_val_t, FUNCTION_DELETE_ARRAY, true, true)         \
	X(_ZdlPvSt11align_val_tRKSt9nothrow_t, FUNCTION_DELETE, false, true) \
	X(_ZdaPvSt11align_val_tRKSt9nothrow_t, FUNCTION_DELETE_ARRAY, false, true)

/* libc's own symbols for these are redirected to the wrappers too. */
#define MAPPING_WRAPPERS(X) X(mmap) X(munmap) X(mremap) X(mprotect) X(pkey_mprotect) X(sbrk) X(brk) X(shmat) X(shmdt)

#define OTHER_WRAPPERS(X) \
	/* The heap */ \
	X(cfree) X(free_sized) X(free_aligned_sized) X(malloc_usable_size) X(strdup) X(strndup) \
	X(mallopt) X(malloc_trim) X(mallinfo) X(mallinfo2) \
	X(__libc_malloc) X(__libc_calloc) X(__libc_realloc) X(__libc_memalign) X(__libc_free) \
	/* Mappings and stacks */ \
	X(mmap64) X(syscall) X(makecontext) X(setcontext) X(swapcontext) \
	/* Starting and ending processes */ \
	X(execl) X(execle) X(execlp) X(execv) X(execve) X(execveat) X(execvp) X(execvpe) X(fexecve) \
	X(posix_spawn) X(posix_spawnp) X(pidfd_spawn) X(pidfd_spawnp) X(popen) X(system) \
	X(_Fork) X(clone) X(daemon) X(_exit) X(_Exit) \
	/* Threads, users and sandboxes */ \
	X(_dl_allocate_tls) X(__libc_pthread_init) X(pthread_setname_np) X(setuid) X(setreuid) X(setresuid) \
	X(chroot) X(pivot_root) X(prctl) X(setns) X(unshare) \
	/* Signals */ \
	X(sigaction) X(sigaltstack) X(signal) X(sigset) X(bsd_signal) X(sysv_signal) X(__sysv_signal) \
	/* Closing descriptors */ \
	X(close) X(close_range) X(closefrom) X(dup2) X(dup3) X(fclose) X(freopen) X(freopen64) \
	/* Other namespaces, other checkers, and test frameworks */ \
	X(dlmopen) X(__asan_default_options) X(getenv)
/* clang-format on */
