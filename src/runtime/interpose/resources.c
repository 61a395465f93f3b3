#include "runtime/interpose/resources.h"

#include "runtime/base/process.h"
#include "runtime/engine/tracking.h"
#include "runtime/interpose/failures.h"
#include "runtime/interpose/resource_functions.h"
#include "runtime/os/arch.h"
#include "runtime/os/loader.h"
#include "runtime/os/redirect.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/output/live_resources.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

/* All arguments and results are integers or pointers, so one type serves. fopencookie is the exception. */
typedef long any_function(long a, long b, long c, long d, long e, long f);

struct call {
	enum heap_function function;
	any_function *real;
	long with[6];
};

static long make(const struct call *call)
{
	return call->real(call->with[0], call->with[1], call->with[2], call->with[3], call->with[4], call->with[5]);
}

static void opened(const struct call *call, long result)
{
	tracking_open(call->function, (int)result);
}

static void opened_if_new(const struct call *call, long result)
{
	if ((int)call->with[0] == -1)
		opened(call, result);
}

static void controlled(const struct call *call, long result)
{
	if ((int)call->with[1] == F_DUPFD || (int)call->with[1] == F_DUPFD_CLOEXEC)
		opened(call, result);
}

static void replaced(const struct call *call, long result)
{
	if ((int)call->with[0] != (int)call->with[1])
		tracking_replace(call->function, (int)result);
}

static void opened_at(const struct call *call, long result, size_t argument, size_t count)
{
	for (size_t i = 0; (int)result == 0 && call->with[argument] && i < count; i++)
		tracking_open(call->function, ((const int *)call->with[argument])[i]);
}

static void opened_at_first(const struct call *call, long result)
{
	opened_at(call, result, 0, 1);
}

static void opened_pipe(const struct call *call, long result)
{
	opened_at(call, result, 0, 2);
}

static void opened_sockets(const struct call *call, long result)
{
	opened_at(call, result, 3, 2);
}

static void opened_terminal(const struct call *call, long result)
{
	opened_at(call, result, 0, 1);
	opened_at(call, result, 1, 1);
}

static void took_terminal(const struct call *call, long result)
{
	int terminal = (int)call->with[0];

	if ((int)result == 0 && terminal > 2)
		tracking_close(call->function, terminal, descriptors_state(terminal), false);
}

static void received_in(const struct call *call, const struct msghdr *message)
{
	enum { PROCESS_DESCRIPTOR = 4 /* SCM_PIDFD */ };
	const char *control = message->msg_control;
	struct cmsghdr header;

	for (size_t at = 0; control && at + sizeof header <= message->msg_controllen;
	     at += CMSG_ALIGN(header.cmsg_len)) {
		memcpy(&header, control + at, sizeof header);
		if (header.cmsg_len < sizeof header || header.cmsg_len > message->msg_controllen - at)
			return;
		if (header.cmsg_level != SOL_SOCKET ||
		    (header.cmsg_type != SCM_RIGHTS && header.cmsg_type != PROCESS_DESCRIPTOR))
			continue;
		for (size_t offset = sizeof header; offset + sizeof(int) <= header.cmsg_len; offset += sizeof(int)) {
			int descriptor;

			memcpy(&descriptor, control + at + offset, sizeof descriptor);
			tracking_open(call->function, descriptor);
		}
	}
}

static void received(const struct call *call, long result)
{
	if (result >= 0)
		received_in(call, (const struct msghdr *)call->with[1]);
}

static void received_several(const struct call *call, long result)
{
	for (int i = 0; i < (int)result; i++)
		received_in(call, &((const struct mmsghdr *)call->with[1])[i].msg_hdr);
}

static void opened_file(const struct call *call, long stream)
{
	if (stream)
		tracking_open_stream(call->function, (uintptr_t)stream, ((const FILE *)stream)->_fileno,
				     DESCRIPTOR_IS_NEW);
}

static void adopted(const struct call *call, long stream)
{
	if (stream)
		tracking_open_stream(call->function, (uintptr_t)stream, (int)call->with[0], DESCRIPTOR_IS_GIVEN);
}

static void opened_memory(const struct call *call, long stream)
{
	if (stream)
		tracking_open_stream(call->function, (uintptr_t)stream, -1, DESCRIPTOR_IS_NEW);
}

/* The stream keeps its number, and the stack of its first opening. A failure closes it. */
static void reopened_file(const struct call *call, long stream)
{
	if (!stream)
		tracking_dispose(RESOURCE_STREAM, (uintptr_t)call->with[2], UINT64_MAX);
}

static void opened_directory(const struct call *call, long stream)
{
	const char *path = (const char *)call->with[0];

	if (!stream)
		return;
	bool is_listing =
		(strncmp(path, "/proc/", strlen("/proc/")) == 0 || strncmp(path, "/dev/", strlen("/dev/")) == 0) &&
		strstr(path, "/fd");

	tracking_open_stream(call->function, (uintptr_t)stream, IN_LIBC(dirfd)((DIR *)stream),
			     is_listing ? DESCRIPTOR_IS_LISTING : DESCRIPTOR_IS_NEW);
}

static long close_descriptor(const struct call *call)
{
	int descriptor = (int)call->with[0];
	struct descriptor_state before = descriptors_state(descriptor);
	long result = make(call);

	/* Linux releases the descriptor whatever else goes wrong. */
	tracking_close(call->function, descriptor, before, (int)result == -1 && errno == EBADF);
	return result;
}

static long close_several(const struct call *call)
{
	if (call->function == FUNCTION_CLOSEFROM)
		tracking_close_range(call->function, (int)call->with[0] < 0 ? 0 : (unsigned)call->with[0], UINT_MAX);
	else if (!((unsigned)call->with[2] & ~CLOSE_RANGE_UNSHARE))
		tracking_close_range(call->function, (unsigned)call->with[0], (unsigned)call->with[1]);
	return make(call);
}

/* Like fileno, but it leaves errno alone. A stream in memory does not set the field. */
static int descriptor_of(const FILE *stream)
{
	enum { IS_FILE_BUFFER = 0x2000 };

	return stream->_flags & IS_FILE_BUFFER ? stream->_fileno : -1;
}

/* EBADF may also come from the last write, to a descriptor that is not open for writing. */
static long close_stream(const struct call *call)
{
	void *stream = (void *)call->with[0];

	if (!stream)
		return make(call);
	int descriptor = call->function == FUNCTION_CLOSEDIR ? IN_LIBC(dirfd)(stream) : descriptor_of(stream);
	struct descriptor_state before = descriptors_state(descriptor);

	tracking_dispose(RESOURCE_STREAM, (uintptr_t)stream, UINT64_MAX);
	long result = make(call);

	tracking_close(call->function, descriptor, before,
		       (int)result == -1 && errno == EBADF && before.was_open && !before.is_open);
	return result;
}

/*
 * The new thread may free the attributes, and the place of its id, before this returns. A wrong id does no harm, since
 * only those in glibc's list are reported.
 */
static long start_thread(const struct call *call)
{
	const pthread_attr_t *attributes =
		call->function == FUNCTION_PTHREAD_CREATE ? (const void *)call->with[1] : NULL;
	int state = PTHREAD_CREATE_JOINABLE;

	if (attributes)
		IN_LIBC(pthread_attr_getdetachstate)(attributes, &state);
	uint64_t releases = live_resources_releases();
	long result = make(call);

	if ((int)result == 0 && system_can_read((uintptr_t)call->with[0]))
		tracking_create_thread(call->function, *(const pthread_t *)call->with[0],
				       state == PTHREAD_CREATE_JOINABLE, releases);
	return result;
}

static long release_thread(const struct call *call)
{
	uint64_t serial = handles_serial();
	long result = make(call);

	if ((int)result == 0)
		tracking_dispose(RESOURCE_THREAD, (uintptr_t)call->with[0], serial);
	return result;
}

static void forked(const struct call *call, long pid)
{
	tracking_create_child(call->function, (int)pid);
}

static void forked_on_terminal(const struct call *call, long pid)
{
	if ((int)pid > 0 && tracking_kinds & FINDING_DESCRIPTORS)
		opened_at(call, 0, 0, 1);
	forked(call, pid);
}

/* The call may only have told of a stop, or have left the child to be waited for again. */
static void waited(const struct call *call, long pid)
{
	uint64_t serial = handles_serial();
	siginfo_t info;

	(void)call;
	if ((int)pid > 0 && !handles_peek_child((int)pid, &info))
		tracking_dispose(RESOURCE_CHILD, (uintptr_t)(int)pid, serial);
}

static void waited_by_id(const struct call *call, long result)
{
	if ((int)result == 0 && call->with[2])
		waited(call, ((const siginfo_t *)call->with[2])->si_pid);
}

/* Until the runtime has started, the wrappers only pass the calls on. */
#define DEFINE_AFTER(name, id, after)                                                          \
	static any_function *real_##name;                                                      \
	static long wrapped_##name(long a, long b, long c, long d, long e, long f)             \
	{                                                                                      \
		const struct call call = { FUNCTION_##id, real_##name, { a, b, c, d, e, f } }; \
		long result = make(&call);                                                     \
                                                                                               \
		if (tracking_kinds)                                                            \
			after(&call, result);                                                  \
		return result;                                                                 \
	}
#define DEFINE_AROUND(name, id, around)                                                        \
	static any_function *real_##name;                                                      \
	static long wrapped_##name(long a, long b, long c, long d, long e, long f)             \
	{                                                                                      \
		const struct call call = { FUNCTION_##id, real_##name, { a, b, c, d, e, f } }; \
                                                                                               \
		return tracking_kinds ? around(&call) : make(&call);                           \
	}

DESCRIPTOR_FUNCTIONS(DEFINE_AFTER)
CLOSING_FUNCTIONS(DEFINE_AROUND)
THREAD_FUNCTIONS(DEFINE_AROUND)
CHILD_FUNCTIONS(DEFINE_AFTER)
DEFINE_AFTER(forkpty, FORKPTY, forked_on_terminal)

static __typeof__(fopencookie) *real_fopencookie;
static int (*real_fcloseall)(void);
static long (*real_vfork)(void);
static long (*real_syscall)(long number, long a, long b, long c, long d, long e, long f);

static FILE *wrapped_fopencookie(void *cookie, const char *mode, cookie_io_functions_t functions)
{
	FILE *stream = real_fopencookie(cookie, mode, functions);

	opened_memory(&(struct call){ FUNCTION_FOPENCOOKIE }, (long)stream);
	return stream;
}

/* glibc's only flushes, but the program has done what it could. The runtime calls it too, before the check. */
static int wrapped_fcloseall(void)
{
	if (loader_find(machine_code_address((uintptr_t)__builtin_return_address(0))).object != symbols_self())
		tracking_forget_streams();
	return real_fcloseall();
}

/* It must end in a tail call: the child would overwrite this frame before the parent returns through it. */
static long wrapped_vfork(void)
{
	tracking_before_vfork();
	return real_vfork();
}

struct system_call {
	long number;
	enum heap_function function;
	void (*after)(const struct call *call, long result);
};

/* NULL if it gives no descriptor. */
static const struct system_call *system_call_numbered(long number)
{
#define AS_ROW(number, id, after) { number, FUNCTION_##id, after },
	static const struct system_call calls[] = {
#ifdef SYS_open
		OLD_DESCRIPTOR_CALLS(AS_ROW)
#endif
			DESCRIPTOR_CALLS(AS_ROW)
	};

	for (size_t i = 0; i < COUNT_OF(calls); i++)
		if (calls[i].number == number)
			return &calls[i];
	return NULL;
}

static NOINLINE long open_by_number(long number, long a, long b, long c, long d, long e, long f)
{
	const struct system_call *row = system_call_numbered(number);
	long result = real_syscall(number, a, b, c, d, e, f);

	row->after(&(struct call){ row->function, .with = { a, b, c, d, e, f } }, result);
	return result;
}

static NOINLINE long close_by_number(long descriptor)
{
	struct descriptor_state before = descriptors_state((int)descriptor);
	long result = real_syscall(SYS_close, descriptor, 0, 0, 0, 0, 0);

	tracking_close(FUNCTION_CLOSE, (int)descriptor, before, result == -1 && errno == EBADF);
	return result;
}

/* As in the exported wrapper, any other call must be a tail call. */
static long wrapped_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	if (tracking_kinds && number == SYS_close)
		return close_by_number(a);
	if (tracking_kinds && system_call_numbered(number))
		return open_by_number(number, a, b, c, d, e, f);
	return real_syscall(number, a, b, c, d, e, f);
}

#define AS_COUNT(...) +1 /* NOLINT(bugprone-macro-parentheses) */
enum { OTHER_FUNCTIONS = 6 };
enum {
	FUNCTIONS = OTHER_FUNCTIONS DESCRIPTOR_FUNCTIONS(AS_COUNT) CLOSING_FUNCTIONS(AS_COUNT)
		THREAD_FUNCTIONS(AS_COUNT) CHILD_FUNCTIONS(AS_COUNT)
};

struct choice {
	struct redirection wrappers[FUNCTIONS + FAILURES_LIMIT];
	size_t count, failing; /* the first are those of failures.h */
};

/* Returns what the wrapper is to call: another wrapper, or libc's own function, or NULL if this version lacks it. */
static NOINLINE void *choose(struct choice *choice, const char *name, void *wrapper)
{
	for (struct redirection *inner = choice->wrappers; inner < choice->wrappers + choice->failing; inner++) {
		void *target = inner->target;

		if (strcmp(inner->name, name) == 0) {
			inner->target = wrapper;
			return target;
		}
	}
	void *real = symbols_in_libc(name).address;

	if (real)
		choice->wrappers[choice->count++] = (struct redirection){ name, wrapper };
	return real;
}

static void install(const struct choice *choice)
{
	if (choice->count && !redirect_libc(choice->wrappers, choice->count) && options_tracked(&settings))
		process_give_up("its resources cannot be tracked, because a security policy forbids mprotect");
}

void resources_start(void)
{
#define CHOOSE(name, ...) real_##name = choose(&choice, #name, wrapped_##name);
	unsigned kinds = options_followed(&settings);
	struct choice choice;

	bool fails_calls = settings.inject == KEY_OF_NO_CALL || settings.inject & KEY_IS_OF_IO;

	choice.count = choice.failing = fails_calls ? failures_choose(choice.wrappers) : 0;
	if (kinds & FINDING_DESCRIPTORS) {
		DESCRIPTOR_FUNCTIONS(CHOOSE)
		CLOSING_FUNCTIONS(CHOOSE)
		CHOOSE(fopencookie)
		CHOOSE(fcloseall)
		CHOOSE(syscall)
	}
	if (kinds & FINDING_THREADS) {
		THREAD_FUNCTIONS(CHOOSE)
	}
	if (kinds & FINDING_CHILDREN) {
		CHILD_FUNCTIONS(CHOOSE)
	}
	if (kinds & (FINDING_DESCRIPTORS | FINDING_CHILDREN)) {
		CHOOSE(forkpty)
		CHOOSE(vfork)
		choose(&choice, "__vfork", wrapped_vfork);
	}
	install(&choice);
}

void resources_start_threads(void)
{
	struct choice choice;

	choice.count = choice.failing = 0;
	if (options_followed(&settings) & FINDING_THREADS) {
		THREAD_FUNCTIONS(CHOOSE)
	}
	install(&choice);
}
