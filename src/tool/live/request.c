#include "tool/live/request.h"

#include "common/live_format.h"
#include "tool/base/message.h"
#include "tool/base/rights.h"
#include "tool/live/container.h"
#include "tool/live/proc.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum { MILLISECONDS = 1000, BACKLOG = 8, RETRY_MICROSECONDS = 100000 };

static int milliseconds_in(unsigned seconds)
{
	return (int)MIN(seconds, G_MAXINT / MILLISECONDS) * MILLISECONDS;
}

static bool is_readable(int descriptor, int milliseconds)
{
	return poll(&(struct pollfd){ descriptor, POLLIN }, 1, milliseconds) > 0;
}

/*
 * A signal for the whole process may wake one thread and be taken by another. The first would then return from
 * epoll_wait with EINTR, and no handler could hide that.
 */
static bool send_request(const struct target *target, uint64_t request)
{
	siginfo_t info = { .si_signo = LIVE_SIGNAL, .si_code = SI_QUEUE };

	info.si_pid = getpid();
	info.si_uid = getuid();
	info.si_value.sival_ptr = (void *)request;
	return syscall(SYS_rt_tgsigqueueinfo, target->pid, proc_running_thread(target->pid), LIVE_SIGNAL, &info) == 0;
}

static int listen_for(int pid, uint64_t kind, uint64_t *request, GError **error)
{
	struct sockaddr_un address = { AF_UNIX };
	int listener = container_socket(pid, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK);
	bool ready = listener >= 0 && getrandom(request, sizeof *request, 0) == sizeof *request;

	*request = (*request & ~LIVE_REQUEST_KIND) | kind;

	int length = g_snprintf(address.sun_path + 1, sizeof address.sun_path - 1, LIVE_SOCKET, *request);

	if (ready &&
	    bind(listener, (struct sockaddr *)&address,
		 (socklen_t)offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0 &&
	    listen(listener, BACKLOG) == 0)
		return listener;
	message_fail(error, "cannot open a socket for the answer: %s", g_strerror(errno));
	if (listener >= 0)
		close(listener);
	return -1;
}

/* Anyone can connect to an abstract socket. */
static int accept_from(int listener, int pid)
{
	for (int connection; (connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(connection)) {
		struct ucred peer = { 0 };
		socklen_t size = sizeof peer;

		if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid == pid)
			return connection;
	}
	return -1;
}

static bool can_be_asked(const struct target *target, GError **error)
{
	if (!target_is_alive(target))
		return message_fail(error, "%s (pid %d) ended before it answered", target->name, target->pid);
	if (target->is_stopped)
		return message_fail(error,
				    "%s (pid %d) is stopped and cannot answer; `leaktrace top` works all the same",
				    target->name, target->pid);
	/* Without a handler, the signal would end the process. */
	return target->handles_signal ||
	       message_fail(error, "%s (pid %d) no longer handles signal %d, so it cannot be asked", target->name,
			    target->pid, LIVE_SIGNAL);
}

/* It asks again each second: a request is lost if it comes just as the process starts its first thread. */
static int await_connection(const struct target *target, int listener, uint64_t request, unsigned seconds,
			    GError **error)
{
	gint64 deadline = g_get_monotonic_time() + (gint64)seconds * G_USEC_PER_SEC;

	while (g_get_monotonic_time() < deadline) {
		if (!can_be_asked(target, error))
			return -1;
		if (!send_request(target, request)) {
			message_fail(error, "cannot signal %s (pid %d): %s", target->name, target->pid,
				     g_strerror(errno));
			return -1;
		}
		while (is_readable(listener, MILLISECONDS) && g_get_monotonic_time() < deadline) {
			int connection = accept_from(listener, target->pid);

			if (connection >= 0)
				return connection;
		}
	}
	message_fail(error,
		     "%s (pid %d) did not answer within %u s; it may be out of descriptors, or in another network "
		     "namespace",
		     target->name, target->pid, seconds);
	return -1;
}

/* Returns 0 or an errno. */
static int receive(int connection, unsigned seconds, int *trace)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof *trace)];
	int32_t cause = 0;
	struct msghdr message = { .msg_iov = &(struct iovec){ &cause, sizeof cause },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof control };

	if (!is_readable(connection, milliseconds_in(seconds)))
		return ETIMEDOUT;
	if (recvmsg(connection, &message, MSG_CMSG_CLOEXEC) != sizeof cause)
		return ECONNRESET;
	const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

	if (cause || !rights || rights->cmsg_type != SCM_RIGHTS)
		return cause > 0 ? cause : EPROTO;
	memcpy(trace, CMSG_DATA(rights), sizeof *trace);
	/* Reading a pipe could last for ever. */
	if (lseek(*trace, 0, SEEK_SET) == 0)
		return 0;
	close(*trace);
	*trace = -1;
	return EPROTO;
}

/* The copy's end of the connection closes as it exits, and then the process can reap it without waiting. */
static void have_copy_reaped(const struct target *target, int connection, uint64_t request, unsigned seconds)
{
	char byte = 0;

	if (is_readable(connection, milliseconds_in(seconds)) && read(connection, &byte, 1) <= 0 &&
	    target_is_alive(target))
		send_request(target, (request & ~LIVE_REQUEST_KIND) | LIVE_DONE);
}

/* Returns 0, an errno, or -1 if it has set `error`. */
static int ask_once(const struct target *target, bool in_copy, unsigned seconds, int *trace, GError **error)
{
	uint64_t request = 0;
	int listener = listen_for(target->pid, in_copy ? LIVE_IN_COPY : 0, &request, error);

	if (listener < 0)
		return -1;
	int connection = await_connection(target, listener, request, seconds, error);

	close(listener);
	if (connection < 0)
		return -1;
	int cause = receive(connection, seconds, trace);

	if (in_copy && cause != EAGAIN && cause != ETIMEDOUT)
		have_copy_reaped(target, connection, request, seconds);
	close(connection);
	return cause;
}

int request_trace(const struct target *target, bool in_copy, unsigned seconds, GError **error)
{
	WITH_OWN_RIGHTS;
	gint64 deadline = g_get_monotonic_time() + (gint64)seconds * G_USEC_PER_SEC;
	int trace = -1, cause = 0;

	while ((cause = ask_once(target, in_copy, seconds, &trace, error)) == EAGAIN &&
	       g_get_monotonic_time() < deadline)
		g_usleep(RETRY_MICROSECONDS);
	if (cause == EAGAIN)
		message_fail(error, "%s (pid %d) was busy with an earlier check for %u s", target->name, target->pid,
			     seconds);
	else if (cause > 0)
		message_fail(error, "%s (pid %d) gave no trace: %s", target->name, target->pid, g_strerror(cause));
	return trace;
}
