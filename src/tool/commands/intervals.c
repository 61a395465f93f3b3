#include "tool/commands/intervals.h"

#include "tool/base/message.h"

#include <poll.h>
#include <signal.h>

enum { MINUTE = 60, HOUR = 3600, LONGEST = 365 * 24 * HOUR };

static const int endings[] = { SIGINT, SIGTERM, SIGQUIT };
static volatile sig_atomic_t is_over;

bool intervals_parse(const struct invocation *invocation, const char *flag, double *seconds, GError **error)
{
	const char *text = invocation_flag(invocation, flag);
	char *unit = NULL;

	if (!text)
		return true;
	*seconds = g_ascii_strtod(text, &unit);
	if (g_str_equal(unit, "m") || g_str_equal(unit, "min") || g_str_equal(unit, "h"))
		*seconds *= *unit == 'h' ? HOUR : MINUTE;
	else if (*unit && !g_str_equal(unit, "s"))
		*seconds = 0;
	return (*seconds >= 0.01 && *seconds <= LONGEST) ||
	       message_fail(error, "--%s: '%.40s' is not a time from 0.01 seconds to a year, such as 30, 10m or 2h",
			    flag, text);
}

static void on_ending(int signal G_GNUC_UNUSED)
{
	is_over = true;
}

void intervals_catch_signals(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
		sigaction(endings[i], &(struct sigaction){ .sa_handler = on_ending, .sa_flags = SA_RESTART }, NULL);
}

bool intervals_are_over(void)
{
	return is_over;
}

bool intervals_wait(gint64 until, int descriptor)
{
	gint64 left = MAX(until - g_get_monotonic_time(), 0);
	struct timespec timeout = { left / G_USEC_PER_SEC, left % G_USEC_PER_SEC * 1000 };
	sigset_t blocked, former;

	sigemptyset(&blocked);
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
		sigaddset(&blocked, endings[i]);
	sigprocmask(SIG_BLOCK, &blocked, &former);

	bool has_input = !is_over && ppoll(&(struct pollfd){ descriptor, POLLIN }, 1, &timeout, &former) > 0;

	sigprocmask(SIG_SETMASK, &former, NULL);
	return has_input;
}
