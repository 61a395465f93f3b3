/* `leaktrace top`: the largest and fastest-growing contexts of a running process. */
#include "tool/commands/commands.h"

#include "tool/base/message.h"
#include "tool/commands/intervals.h"
#include "tool/commands/measures.h"
#include "tool/render/json/memory.h"
#include "tool/render/text/top.h"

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
	{ "json", NULL, "Print each screen as a JSON object, with all contexts unless --limit is given." },
	{ NULL },
};

struct settings {
	bool on_terminal, as_json;
	double interval;
	unsigned count, rows; /* 0 if not limited */
};

static bool parse_settings(const struct invocation *invocation, struct settings *settings, GError **error)
{
	bool as_json = invocation_flag(invocation, "json") != NULL;
	bool on_terminal = !as_json && isatty(STDOUT_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;

	if (invocation->operand_count > 1)
		return message_fail(error, "top watches one process, and was given %u", invocation->operand_count);
	*settings = (struct settings){ on_terminal, as_json, 1, !on_terminal, on_terminal || as_json ? 0 : PLAIN_ROWS };
	return intervals_parse(invocation, "interval", &settings->interval, error) &&
	       measures_parse_count(invocation, "count", &settings->count, error) &&
	       measures_parse_count(invocation, "limit", &settings->rows, error);
}

/* Each line replaces the one before it, so that nothing flickers. */
static void draw(const struct trends *trends, const struct settings *settings)
{
	struct winsize size = { 0 };
	char *text = NULL;
	size_t length = 0;
	struct page page = { open_memstream(&text, &length), page_wants_colour(STDOUT_FILENO) };

	if (!page.out)
		return;
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_row)
		size = (struct winsize){ 24, 80 };
	text_top_print(&page, trends, (struct top_room){ settings->rows, size.ws_row, size.ws_col - 1U });
	fclose(page.out);
	fputs(CURSOR_HOME, stdout);
	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && rest;)
		printf("%s" CLEAR_LINE "\n", line);
	fputs(CLEAR_BELOW, stdout);
	free(text);
}

/* Returns false if the user wants to leave. */
static bool rest(double seconds, bool takes_keys)
{
	char key = 0;

	fflush(stdout);
	if (intervals_wait(g_get_monotonic_time() + (gint64)(seconds * G_USEC_PER_SEC),
			   takes_keys ? STDIN_FILENO : -1) &&
	    (read(STDIN_FILENO, &key, 1) != 1 || key == 'q'))
		return false;
	return !intervals_are_over() && !ferror(stdout);
}

/* A terminal gets its first screen at once; a file waits for a second reading, so that it has the growth. */
static void follow(struct trends *trends, const struct settings *settings, bool takes_keys, GError **error)
{
	struct page page = { .out = stdout };
	unsigned shown = 0;

	for (bool first = true; trends_read(trends, error); first = false) {
		if (settings->on_terminal)
			draw(trends, settings);
		else if (!first && settings->as_json)
			json_values_write(stdout, json_memory_top(trends, settings->rows ? settings->rows : G_MAXUINT));
		else if (!first)
			text_top_print(&page, trends, (struct top_room){ settings->rows, .columns = PLAIN_COLUMNS });
		shown += settings->on_terminal || !first;
		if (settings->count && shown == settings->count)
			return;
		if (!first && !target_is_alive(trends->target)) {
			fflush(stdout);
			message_print("%s (pid %d) has ended", trends->target->name, trends->target->pid);
			return;
		}
		if (!rest(settings->interval, takes_keys))
			return;
	}
}

static void follow_with_keys(struct trends *trends, const struct settings *settings, GError **error)
{
	struct termios former, raw;
	bool takes_keys =
		settings->on_terminal && tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &former) == 0;

	if (takes_keys) {
		intervals_catch_signals();
		raw = former;
		raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
		raw.c_cc[VMIN] = 1;
		tcsetattr(STDIN_FILENO, TCSANOW, &raw);
	}
	follow(trends, settings, takes_keys, error);
	if (takes_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &former);
}

static int list_processes(bool as_json)
{
	g_autoptr(GPtrArray) processes = discovery_describe_all();
	struct page page = page_for_standard_output();

	if (as_json)
		json_values_write(stdout, json_memory_processes(processes));
	else if (processes->len)
		text_top_print_processes(&page, processes);
	else
		message_print("no process that you may look at has a live profile; `leaktrace attach PID` or "
			      "`leaktrace run --live` starts one");
	return 0;
}

int command_top(const struct invocation *invocation)
{
	g_autoptr(GError) error = NULL;
	g_autofree struct options *options = g_memdup2(&invocation->options, sizeof *options);
	struct settings settings = { 0 };

	if (!parse_settings(invocation, &settings, &error))
		return message_refuse(error);
	if (!invocation->operand_count)
		return list_processes(settings.as_json);
	struct target *target = target_open(invocation->operands[0], &error);

	if (!target)
		return message_refuse(error);
	/* The user has named the process. */
	options->only = options->skip = NULL;

	struct trends *trends = trends_new(target, options);

	follow_with_keys(trends, &settings, &error);
	measures_print_notices(trends->model);
	trends_free(trends);
	target_free(target);
	return error ? message_refuse(error) : 0;
}
