/* `leaktrace top`: the largest and fastest-growing contexts of a running process. */
#include "tool/commands/commands.h"

#include "tool/base/message.h"
#include "tool/commands/measures.h"
#include "tool/render/text/top.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define CURSOR_HOME "\033[H"
#define CLEAR_LINE "\033[K"
#define CLEAR_BELOW "\033[J"

enum { PLAIN_ROWS = 10, PLAIN_COLUMNS = 200 };

const struct flag top_flags[] = {
	{ "interval", "SECONDS", "The time between readings (default 1)." },
	{ "count", "COUNT", "Stop after so many screens (default: none on a terminal, otherwise 1)." },
	{ "limit", "COUNT", "The rows of each table (default: what fits the terminal, otherwise 10)." },
	{ NULL },
};

struct settings {
	bool on_terminal;
	int interval;         /* ms */
	unsigned count, rows; /* 0 if not limited */
};

static volatile sig_atomic_t interrupted;

static void on_interrupt(int signal G_GNUC_UNUSED)
{
	interrupted = true;
}

static bool parse_settings(const struct invocation *invocation, struct settings *settings, GError **error)
{
	const char *interval = invocation_flag(invocation, "interval");
	char *end = "";
	double seconds = interval ? g_ascii_strtod(interval, &end) : 1;
	bool on_terminal = isatty(STDOUT_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;

	if (invocation->operand_count > 1)
		return message_fail(error, "top watches one process, and was given %u", invocation->operand_count);
	if (!(seconds >= 0.01 && seconds <= 86400) || (*end && strcmp(end, "s") != 0))
		return message_fail(error, "--interval: '%.40s' is not a number of seconds from 0.01 to 86400",
				    interval);
	*settings = (struct settings){ on_terminal, (int)(seconds * 1000), !on_terminal, on_terminal ? 0 : PLAIN_ROWS };
	return measures_parse_count(invocation, "count", &settings->count, error) &&
	       measures_parse_count(invocation, "limit", &settings->rows, error);
}

/* Each line replaces the one before it, so that nothing flickers. */
static void draw(const struct watch *watch, const struct settings *settings)
{
	struct winsize size = { 0 };
	char *text = NULL;
	size_t length = 0;
	struct page page = { open_memstream(&text, &length), page_wants_colour(STDOUT_FILENO) };

	if (!page.out)
		return;
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_row)
		size = (struct winsize){ 24, 80 };
	text_top_print(&page, watch, settings->rows ? settings->rows : MAX(size.ws_row - TOP_FIXED_LINES, 2) / 2U,
		       size.ws_col - 1U);
	fclose(page.out);
	fputs(CURSOR_HOME, stdout);
	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && rest;)
		printf("%s" CLEAR_LINE "\n", line);
	fputs(CLEAR_BELOW, stdout);
	free(text);
}

/* Returns false if the user wants to leave. */
static bool rest(int milliseconds, bool takes_keys)
{
	char key = 0;

	fflush(stdout);
	if (poll(&(struct pollfd){ takes_keys ? STDIN_FILENO : -1, POLLIN }, 1, milliseconds) > 0 &&
	    (read(STDIN_FILENO, &key, 1) != 1 || key == 'q'))
		return false;
	return !interrupted && !ferror(stdout);
}

/* A terminal gets its first screen at once; a file waits for a second reading, so that it has the growth. */
static void follow(struct watch *watch, const struct settings *settings, bool takes_keys, GError **error)
{
	struct page page = { .out = stdout };
	unsigned shown = 0;

	for (bool first = true; watch_read(watch, error); first = false) {
		if (settings->on_terminal)
			draw(watch, settings);
		else if (!first)
			text_top_print(&page, watch, settings->rows, PLAIN_COLUMNS);
		shown += settings->on_terminal || !first;
		if (settings->count && shown == settings->count)
			return;
		if (!first && !target_is_alive(watch->target)) {
			fflush(stdout);
			message_print("%s (pid %d) has ended", watch->target->name, watch->target->pid);
			return;
		}
		if (!rest(settings->interval, takes_keys))
			return;
	}
}

static void follow_with_keys(struct watch *watch, const struct settings *settings, GError **error)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGQUIT };
	struct termios former, raw;
	bool takes_keys =
		settings->on_terminal && tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &former) == 0;

	if (takes_keys) {
		for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
			sigaction(endings[i], &(struct sigaction){ .sa_handler = on_interrupt }, NULL);
		raw = former;
		raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
		raw.c_cc[VMIN] = 1;
		tcsetattr(STDIN_FILENO, TCSANOW, &raw);
	}
	follow(watch, settings, takes_keys, error);
	if (takes_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &former);
}

int command_top(const struct invocation *invocation)
{
	g_autoptr(GError) error = NULL;
	g_autofree struct options *options = g_memdup2(&invocation->options, sizeof *options);
	struct settings settings = { 0 };
	struct target *target =
		parse_settings(invocation, &settings, &error) ? target_open(invocation->operands[0], &error) : NULL;

	if (!target)
		return message_refuse(error);
	/* The user has named the process. */
	options->only = options->skip = NULL;

	struct watch *watch = watch_new(target, options);

	follow_with_keys(watch, &settings, &error);
	measures_print_notices(watch->model);
	watch_free(watch);
	target_free(target);
	return error ? message_refuse(error) : 0;
}
