/* The leaktrace command: finds the subcommand, parses its flags and runs it. */
#include "tool/base/message.h"
#include "tool/commands/commands.h"
#include "tool/commands/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static int dispatch(const struct command *command, char **arguments, unsigned style)
{
	g_autoptr(GError) error = NULL;
	struct invocation *invocation = invocation_parse(arguments, command->flags, command->style | style, &error);
	int status = 0;

	if (error) {
		status = message_refuse(error);
	} else if (invocation_flag(invocation, "help")) {
		help_print_command(stdout, command);
	} else if (invocation->operand_count < command->min_operands) {
		message_print("too few arguments; usage: leaktrace %s [OPTIONS] %s", command->name, command->operands);
		status = STATUS_UNCHECKED;
	} else if (command->style & INVOCATION_PRINTS && invocation_is_flagged(invocation, options_named("OUTPUT"))) {
		message_print("%s writes no --output file; redirect its standard output", command->name);
		status = STATUS_UNCHECKED;
	} else {
		status = command->run(invocation);
	}
	if (status && command->style & INVOCATION_REPORTS)
		outputs_remove_older(invocation);
	invocation_free(invocation);
	return status;
}

/* Without a subcommand, the arguments are read as Valgrind's. */
static int run_bare(char **arguments)
{
	const char *first = arguments[0];
	g_autofree char *program =
		*first == '-' || strchr(first, '/') ? g_strdup(first) : g_find_program_in_path(first);

	if (program)
		return dispatch(commands_find("run"), arguments, INVOCATION_BARE);
	message_print("'%.80s' is neither a command of leaktrace nor a program in PATH; see leaktrace --help", first);
	return STATUS_UNCHECKED;
}

static int run(char **arguments)
{
	const char *first = arguments[0];

	if (!first) {
		help_print_overview(stderr);
		return STATUS_UNCHECKED;
	}
	if (strcmp(first, "--version") == 0 || strcmp(first, "-V") == 0) {
		puts("leaktrace " LEAKTRACE_VERSION);
		return 0;
	}
	if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 || strcmp(first, "help") == 0) {
		if (arguments[1] && commands_find(arguments[1]))
			help_print_command(stdout, commands_find(arguments[1]));
		else
			help_print_overview(stdout);
		return 0;
	}
	return commands_find(first) ? dispatch(commands_find(first), arguments + 1, 0) : run_bare(arguments);
}

/*
 * A file of ours must not take the number of a closed standard stream, or messages would land in it. The placeholders
 * can be neither read nor written, and a program that we start finds the streams closed again.
 */
static void reserve_standard_streams(void)
{
	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		if (fcntl(stream, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
}

int main(int count, char **arguments)
{
	reserve_standard_streams();

	int status = run(arguments + (count > 0));

	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	message_print("cannot write to standard output: %s", g_strerror(errno));
	return STATUS_UNCHECKED;
}
