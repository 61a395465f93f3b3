#include "runtime/interpose/waits.h"

#include "runtime/base/process.h"
#include "runtime/engine/interruptions.h"
#include "runtime/interpose/wait_functions.h"
#include "runtime/os/glibc.h"
#include "runtime/os/redirect.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/socket.h>
#include <time.h>

/* The coarse clock may be this far behind. */
enum { MICROSECOND = 1000, LONGEST_TICK = 10 * MILLISECOND };

enum form {
	FORM_UNTIMED, /* or until an absolute time */
	FORM_MILLISECONDS,
	FORM_TIMESPEC,
	FORM_TIMESPEC_LEFT, /* the call replaces these two by the time that was left */
	FORM_TIMEVAL_LEFT,
	FORM_SLEEP, /* a timespec, and then a place for what is left, which may be the same */
	FORM_SECONDS,
	FORM_MICROSECONDS,
	FORM_RECEIVE, /* from here on the timeout is a socket's option */
	FORM_CONNECT,
	FORM_SEND,
	FORM_SEND_VECTOR,
	FORM_SEND_MESSAGE,
};

/* All arguments and results are integers or pointers, so one type serves. */
typedef long any_function(long a, long b, long c, long d, long e, long f);

struct wait {
	any_function *real; /* NULL for the system call `number` */
	enum form form;
	unsigned position;
	long with[6];
	long number;
	uint64_t began, interrupted_at;
};

#define DECLARE_REAL(name, ...) static any_function *real_##name;
WAIT_FUNCTIONS(DECLARE_REAL)
static long (*real_syscall)(long number, long a, long b, long c, long d, long e, long f);

/* A handler of the program's may make another call meanwhile. */
static NOINLINE long make(struct wait *wait)
{
	const long *with = wait->with;
	uintptr_t outer_frame = local.wait.frame;
	uint64_t outer_time = local.wait.interrupted_at;

	local.wait.interrupted_at = 0;
	local.wait.frame = (uintptr_t)__builtin_dwarf_cfa();
	long result = wait->real ? wait->real(with[0], with[1], with[2], with[3], with[4], with[5])
				 : real_syscall(wait->number, with[0], with[1], with[2], with[3], with[4], with[5]);

	wait->interrupted_at = local.wait.interrupted_at;
	local.wait.frame = outer_frame;
	local.wait.interrupted_at = outer_time;
	return result;
}

/* The sleeps each have their own way to fail, and no other reason to return. */
static bool was_cut_short(const struct wait *wait, long result)
{
	if (wait->form == FORM_SLEEP || wait->form == FORM_SECONDS)
		return wait->interrupted_at && ((int)result || wait->form == FORM_SECONDS);
	return wait->interrupted_at && (int)result == -1 && errno == EINTR;
}

static uint64_t after(uint64_t start, uint64_t seconds, uint64_t nanoseconds)
{
	return start + smaller(seconds, UINT32_MAX) * SECOND + nanoseconds;
}

/* UINT64_MAX if the call can be made again as it is. The kernel has read the timeout, so that pointer is good. */
static uint64_t deadline_of(const struct wait *wait)
{
	long value = wait->with[wait->position];
	const struct timespec *time = (const void *)value;
	const struct timeval *coarse = (const void *)value;
	bool is_what_was_left = wait->form == FORM_TIMESPEC_LEFT ||
				(wait->form == FORM_SLEEP && wait->with[wait->position + 1] == value);

	switch (wait->form) {
	case FORM_MILLISECONDS:
		return (int)value < 0 ? UINT64_MAX : after(wait->began, 0, (uint64_t)(unsigned)value * MILLISECOND);
	case FORM_SECONDS:
		return after(wait->began, (unsigned)value, 0);
	case FORM_MICROSECONDS:
		return after(wait->began, 0, (uint64_t)(unsigned)value * MICROSECOND);
	case FORM_TIMEVAL_LEFT:
		return coarse ? after(wait->interrupted_at, (uint64_t)coarse->tv_sec,
				      (uint64_t)coarse->tv_usec * MICROSECOND)
			      : UINT64_MAX;
	default:
		if (wait->form == FORM_UNTIMED || !time ||
		    (wait->form == FORM_SLEEP && wait->position && wait->with[1] & TIMER_ABSTIME))
			return UINT64_MAX;
		return after(is_what_was_left ? wait->interrupted_at : wait->began, (uint64_t)time->tv_sec,
			     (uint64_t)time->tv_nsec);
	}
}

static void set_timeout(struct wait *wait, uint64_t deadline, struct timespec *room)
{
	uint64_t left = deadline - smaller(glibc_monotonic_time(), deadline);
	long *value = &wait->with[wait->position];

	*room = (struct timespec){ (time_t)(left / SECOND), (long)(left % SECOND) };
	if (wait->form == FORM_MILLISECONDS)
		*value = (long)((left + MILLISECOND - 1) / MILLISECOND);
	else if (wait->form == FORM_TIMEVAL_LEFT)
		*(struct timeval *)*value = (struct timeval){ room->tv_sec, room->tv_nsec / MICROSECOND };
	else if (wait->form == FORM_TIMESPEC_LEFT)
		*(struct timespec *)*value = *room;
	else
		*value = (long)room;
}

/* sleep and usleep go on as nanosleep, which is what they call. */
static long go_on_waiting(struct wait *wait, long result, int former_error)
{
	uint64_t deadline = deadline_of(wait);
	bool returns_seconds = wait->form == FORM_SECONDS;
	struct timespec left = { 0 };

	if (returns_seconds || wait->form == FORM_MICROSECONDS)
		*wait = (struct wait){ real_nanosleep, FORM_SLEEP, .with[1] = (long)&left };
	do {
		if (deadline != UINT64_MAX)
			set_timeout(wait, deadline, &left);
		errno = former_error;
		result = make(wait);
	} while (was_cut_short(wait, result));
	return returns_seconds && (int)result ? left.tv_sec : result;
}

static long perform(struct wait *wait);

/* Waits for what is left of the socket's timeout. Otherwise it sets errno as the call would have. */
static bool socket_gets_ready(const struct wait *wait)
{
	struct pollfd socket = { (int)wait->with[0], wait->form == FORM_RECEIVE ? POLLIN : POLLOUT };
	struct timeval limit = { 0 };
	struct timespec left;
	struct wait poll = { real_ppoll, FORM_TIMESPEC, 2, { (long)&socket, 1 } };

	SYSCALL(SYS_getsockopt, socket.fd, SOL_SOCKET, wait->form == FORM_RECEIVE ? SO_RCVTIMEO : SO_SNDTIMEO, &limit,
		&(socklen_t){ sizeof limit });
	if (!limit.tv_sec && !limit.tv_usec)
		return true;
	set_timeout(&poll,
		    after(wait->began + LONGEST_TICK, (uint64_t)limit.tv_sec, (uint64_t)limit.tv_usec * MICROSECOND),
		    &left);
	int ready = (int)perform(&poll);

	if (!ready)
		errno = wait->form == FORM_CONNECT ? EINPROGRESS : EAGAIN;
	return ready > 0;
}

/* A blocking transfer that a signal ends after its first bytes returns their number. This moves the rest. */
static long finish_transfer(const struct wait *wait, long done)
{
	const struct msghdr *message = (const void *)wait->with[1];
	struct iovec whole = { (void *)wait->with[1], (size_t)wait->with[2] };
	const struct iovec *pieces = wait->form == FORM_SEND_MESSAGE  ? message->msg_iov
				     : wait->form == FORM_SEND_VECTOR ? (const void *)wait->with[1]
								      : &whole;
	size_t count = wait->form == FORM_SEND_MESSAGE  ? message->msg_iovlen
		       : wait->form == FORM_SEND_VECTOR ? (unsigned)wait->with[2]
							: 1;
	long flags = wait->position ? wait->with[wait->position] : 0;
	any_function *real = wait->form == FORM_RECEIVE ? real_recv : wait->position ? real_send : real_write;

	for (size_t i = 0, start = 0; i < count; start += pieces[i++].iov_len) {
		while ((size_t)done < start + pieces[i].iov_len) {
			size_t offset = (size_t)done - start, size = pieces[i].iov_len - offset;
			struct wait rest = { real,
					     FORM_UNTIMED,
					     0,
					     { wait->with[0], (long)pieces[i].iov_base + (long)offset, (long)size,
					       flags } };
			long moved = perform(&rest);

			done += moved > 0 ? moved : 0;
			if (moved <= 0 || ((size_t)moved < size && !rest.interrupted_at))
				return done;
		}
	}
	return done;
}

/* On a datagram socket MSG_WAITALL does nothing, and another call would take the next message. */
static bool moves_everything(const struct wait *wait)
{
	int type = 0;

	if (wait->form != FORM_RECEIVE)
		return wait->form >= FORM_SEND;
	if (!wait->position || (wait->with[wait->position] & (MSG_WAITALL | MSG_PEEK)) != MSG_WAITALL)
		return false;
	SYSCALL(SYS_getsockopt, wait->with[0], SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof type });
	return type == SOCK_STREAM;
}

static long go_on_with_socket(struct wait *wait, long result, int former_error)
{
	while (was_cut_short(wait, result)) {
		if (!socket_gets_ready(wait))
			return -1;
		errno = former_error;
		result = make(wait);
	}
	if (wait->interrupted_at && result > 0 && moves_everything(wait)) {
		result = finish_transfer(wait, result);
		errno = former_error;
	}
	return result;
}

static long perform(struct wait *wait)
{
	int former_error = errno;

	if (wait->form != FORM_UNTIMED)
		wait->began = wait->form >= FORM_RECEIVE ? glibc_coarse_time() : glibc_monotonic_time();
	long result = make(wait);

	if (likely(!wait->interrupted_at))
		return result;
	if (wait->form >= FORM_RECEIVE)
		return go_on_with_socket(wait, result, former_error);
	return was_cut_short(wait, result) ? go_on_waiting(wait, result, former_error) : result;
}

#define DEFINE_WRAPPER(name, form, position)                                                                \
	static long wrapped_##name(long a, long b, long c, long d, long e, long f)                          \
	{                                                                                                   \
		return perform(&(struct wait){ real_##name, FORM_##form, position, { a, b, c, d, e, f } }); \
	}
WAIT_FUNCTIONS(DEFINE_WRAPPER)

struct system_call {
	long number;
	enum form form;
	unsigned position;
};

/* NULL if it is no wait. The kernel restarts a futex wait that has no timeout. */
static const struct system_call *system_call_for(long number, long operation, long timeout)
{
#define AS_ROW(number, form, position) { number, FORM_##form, position },
	static const struct system_call calls[] = {
#ifdef SYS_poll
		OLD_WAIT_CALLS(AS_ROW)
#endif
			WAIT_CALLS(AS_ROW)
	};
	static const struct system_call relative = { SYS_futex, FORM_TIMESPEC, 3 }, absolute = { SYS_futex };
	int command = (int)operation & FUTEX_CMD_MASK;

	if (number == SYS_futex && timeout && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET))
		return command == FUTEX_WAIT ? &relative : &absolute;
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		if (calls[i].number == number)
			return &calls[i];
	return NULL;
}

static NOINLINE long wait_by_number(long number, long a, long b, long c, long d, long e, long f)
{
	const struct system_call *call = system_call_for(number, b, d);

	return perform(&(struct wait){ NULL, call->form, call->position, { a, b, c, d, e, f }, number });
}

/* As in the exported wrapper, any other call must be a tail call. */
static long wrapped_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	if (system_call_for(number, b, d))
		return wait_by_number(number, a, b, c, d, e, f);
	return real_syscall(number, a, b, c, d, e, f);
}

#define AS_COUNT(...) +1 /* NOLINT(bugprone-macro-parentheses) */
struct choice {
	struct redirection wrappers[1 WAIT_FUNCTIONS(AS_COUNT)];
	size_t count;
};

/* Returns libc's own function, or NULL if this version lacks it. */
static NOINLINE void *choose(struct choice *choice, const char *name, void *wrapper)
{
	void *real = symbols_in_libc(name).address;

	if (real) {
		choice->wrappers[choice->count++] = (struct redirection){ name, wrapper };
		interruptions_note_function(name, real);
	}
	return real;
}

/* Where a security policy forbids this, the waits are made again by their registers, as far as that goes. */
void waits_start(void)
{
#define CHOOSE(name, ...) real_##name = choose(&choice, #name, wrapped_##name);
	struct choice choice;

	if (!settings.live)
		return;
	choice.count = 0;
	WAIT_FUNCTIONS(CHOOSE)
	CHOOSE(syscall)
	redirect_libc(choice.wrappers, choice.count);
}
