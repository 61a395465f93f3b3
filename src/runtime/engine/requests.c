#include "runtime/engine/requests.h"

#include "common/live_format.h"
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/blocks/blocks.h"
#include "runtime/engine/check.h"
#include "runtime/engine/clone.h"
#include "runtime/engine/world.h"
#include "runtime/os/glibc.h"
#include "runtime/os/system.h"
#include "runtime/os/write_guard.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

_Static_assert((int)LIVE_SIGNAL == (int)GLIBC_BROADCAST_SIGNAL,
	       "requests come in through the handler that stops threads");

/* The command asks again if a request found no place. */
enum { WAITING_LIMIT = 8 };

/* The numbers of the sockets that wait for an answer, or 0. Whichever thread sets `serving` answers them all. */
static _Atomic uint64_t waiting[WAITING_LIMIT];
static atomic_flag serving;
static uint64_t copied_request; /* the last that was given to a copy; only the serving thread touches it */

struct answer {
	int connection, trace;
	int32_t error; /* errno */
};

static void remember(uint64_t request)
{
	for (size_t i = 0; i < WAITING_LIMIT; i++) {
		uint64_t found = 0;

		if (atomic_compare_exchange_strong(&waiting[i], &found, request) || found == request)
			return;
	}
}

static bool any_waiting(void)
{
	for (size_t i = 0; i < WAITING_LIMIT; i++)
		if (atomic_load(&waiting[i]))
			return true;
	return false;
}

/* A process that could change back to another user belongs to root alone. */
static bool is_authorised(int connection)
{
	struct ucred peer = { .uid = (uid_t)-1 };
	socklen_t size = sizeof peer;
	uid_t real = 0, effective = 0, saved = 0;

	SYSCALL(SYS_getsockopt, connection, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	SYSCALL(SYS_getresuid, &real, &effective, &saved);
	return peer.uid == 0 || (peer.uid == real && peer.uid == effective && peer.uid == saved);
}

static int connect_to(uint64_t request)
{
	struct sockaddr_un address = { AF_UNIX };
	struct text name = text_over(address.sun_path + 1, sizeof address.sun_path - 1);
	int connection = (int)SYSCALL(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	text_format(&name, LIVE_SOCKET, request);
	if (connection < 0 ||
	    SYSCALL(SYS_connect, connection, &address, offsetof(struct sockaddr_un, sun_path) + 1 + name.length) == 0)
		return connection;
	system_close(connection);
	return -1;
}

static void send_answer(struct answer *answer)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof answer->trace)] = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ &answer->error, sizeof answer->error }, .msg_iovlen = 1 };

	if (!answer->error) {
		struct cmsghdr rights = { CMSG_LEN(sizeof answer->trace), SOL_SOCKET, SCM_RIGHTS };

		memcpy(control, &rights, sizeof rights);
		memcpy(control + CMSG_LEN(0), &answer->trace, sizeof answer->trace);
		message.msg_control = control;
		message.msg_controllen = sizeof control;
	}
	SYSCALL(SYS_sendmsg, answer->connection, &message, MSG_NOSIGNAL);
}

/* The trace goes to memory, so that the threads never wait for a reader. */
static void answer_with_trace(struct findings *findings, void *data)
{
	struct answer *answer = data;
	struct write_guard guard = write_guard_begin();

	answer->error = -check_write(answer->trace, findings);
	write_guard_end(guard);
	send_answer(answer);
	answer->error = 0;
}

static void check_into(struct answer *answer, bool is_in_copy, const ucontext_t *context)
{
	struct occupancy occupancy = { 0 };
	struct findings findings = { .ending = ENDING_RUNNING,
				     .profile = true,
				     .retention = { .with_reachable = true,
						    .with_inherited = process.forked && !blocks_may_be_builtin() },
				     .own_descriptors = { answer->connection, answer->trace },
				     .occupancy = &occupancy };
	struct snapshot own = { .context = context };

	arch_registers_of_context(context, &own.registers);
	(is_in_copy ? check_run_in_copy : check_run)(&findings, &own, answer_with_trace, answer);
	vector_free(&occupancy.pins);
}

static void serve(uint64_t request, const ucontext_t *context)
{
	bool is_in_copy = (request & LIVE_REQUEST_KIND) == LIVE_IN_COPY;

	if ((request & LIVE_REQUEST_KIND) == LIVE_DONE) {
		clone_reap((request ^ LIVE_DONE ^ LIVE_IN_COPY) == copied_request);
		return;
	}
	struct answer answer = { request ? connect_to(request) : -1, -1 };

	if (answer.connection < 0)
		return;
	if (!is_authorised(answer.connection))
		answer.error = EPERM;
	else if (!clone_reap(false) && is_in_copy)
		answer.error = EAGAIN;
	else if ((answer.trace = (int)SYSCALL(SYS_memfd_create, "leaktrace", MFD_CLOEXEC)) < 0)
		answer.error = -answer.trace;
	else
		check_into(&answer, is_in_copy, context);
	if (answer.error)
		send_answer(&answer);
	else if (is_in_copy)
		copied_request = request;
	if (answer.trace >= 0)
		system_close(answer.trace);
	system_close(answer.connection);
}

void requests_serve(siginfo_t *info, ucontext_t *context)
{
	if (settings.live && info && info->si_code == SI_QUEUE)
		remember((uintptr_t)info->si_value.sival_ptr);
	if (!any_waiting() || !process_is_current())
		return;
	if (local.section)
		return section_defer(LIVE_SIGNAL);
	while (any_waiting() && !atomic_flag_test_and_set(&serving)) {
		for (size_t i = 0; i < WAITING_LIMIT; i++)
			serve(atomic_exchange(&waiting[i], 0), context);
		atomic_flag_clear(&serving);
	}
}

void requests_listen(void)
{
	if (settings.live)
		world_listen();
}

void requests_restart_in_child(void)
{
	for (size_t i = 0; i < WAITING_LIMIT; i++)
		STORE_RELAXED(&waiting[i], 0);
	atomic_flag_clear(&serving);
	clone_restart_in_child();
}
