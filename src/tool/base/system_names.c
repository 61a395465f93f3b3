#include "tool/base/system_names.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>

#define NAMED(constant) [constant] = #constant

const char *system_names_error(int error)
{
	static const char *const names[] = { NAMED(EPERM),           NAMED(ENOENT),       NAMED(ESRCH),
					     NAMED(EINTR),           NAMED(EIO),          NAMED(ENXIO),
					     NAMED(E2BIG),           NAMED(ENOEXEC),      NAMED(EBADF),
					     NAMED(ECHILD),          NAMED(EAGAIN),       NAMED(ENOMEM),
					     NAMED(EACCES),          NAMED(EFAULT),       NAMED(ENOTBLK),
					     NAMED(EBUSY),           NAMED(EEXIST),       NAMED(EXDEV),
					     NAMED(ENODEV),          NAMED(ENOTDIR),      NAMED(EISDIR),
					     NAMED(EINVAL),          NAMED(ENFILE),       NAMED(EMFILE),
					     NAMED(ENOTTY),          NAMED(ETXTBSY),      NAMED(EFBIG),
					     NAMED(ENOSPC),          NAMED(ESPIPE),       NAMED(EROFS),
					     NAMED(EMLINK),          NAMED(EPIPE),        NAMED(EDOM),
					     NAMED(ERANGE),          NAMED(EDEADLK),      NAMED(ENAMETOOLONG),
					     NAMED(ENOLCK),          NAMED(ENOSYS),       NAMED(ENOTEMPTY),
					     NAMED(ELOOP),           NAMED(EOVERFLOW),    NAMED(EILSEQ),
					     NAMED(ENOTSOCK),        NAMED(EDESTADDRREQ), NAMED(EMSGSIZE),
					     NAMED(EPROTOTYPE),      NAMED(ENOPROTOOPT),  NAMED(EPROTONOSUPPORT),
					     NAMED(ESOCKTNOSUPPORT), NAMED(EOPNOTSUPP),   NAMED(EPFNOSUPPORT),
					     NAMED(EAFNOSUPPORT),    NAMED(EADDRINUSE),   NAMED(EADDRNOTAVAIL),
					     NAMED(ENETDOWN),        NAMED(ENETUNREACH),  NAMED(ENETRESET),
					     NAMED(ECONNABORTED),    NAMED(ECONNRESET),   NAMED(ENOBUFS),
					     NAMED(EISCONN),         NAMED(ENOTCONN),     NAMED(ESHUTDOWN),
					     NAMED(ETOOMANYREFS),    NAMED(ETIMEDOUT),    NAMED(ECONNREFUSED),
					     NAMED(EHOSTDOWN),       NAMED(EHOSTUNREACH), NAMED(EALREADY),
					     NAMED(EINPROGRESS),     NAMED(ESTALE),       NAMED(EDQUOT),
					     NAMED(ECANCELED) };

	return (unsigned)error < G_N_ELEMENTS(names) ? names[error] : NULL;
}

const char *system_names_signal(int signal)
{
	static const char *const names[] = { NAMED(SIGHUP),  NAMED(SIGINT),    NAMED(SIGQUIT), NAMED(SIGILL),
					     NAMED(SIGTRAP), NAMED(SIGABRT),   NAMED(SIGBUS),  NAMED(SIGFPE),
					     NAMED(SIGKILL), NAMED(SIGUSR1),   NAMED(SIGSEGV), NAMED(SIGUSR2),
					     NAMED(SIGPIPE), NAMED(SIGALRM),   NAMED(SIGTERM), NAMED(SIGSTKFLT),
					     NAMED(SIGCHLD), NAMED(SIGCONT),   NAMED(SIGSTOP), NAMED(SIGTSTP),
					     NAMED(SIGTTIN), NAMED(SIGTTOU),   NAMED(SIGURG),  NAMED(SIGXCPU),
					     NAMED(SIGXFSZ), NAMED(SIGVTALRM), NAMED(SIGPROF), NAMED(SIGWINCH),
					     NAMED(SIGPOLL), NAMED(SIGPWR),    NAMED(SIGSYS) };

	return (unsigned)signal < G_N_ELEMENTS(names) ? names[signal] : NULL;
}
