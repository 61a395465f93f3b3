/* --help, from the tables of commands and options. */
#include "tool/commands/commands.h"

#include <string.h>

enum { HELP_COLUMN = 30, HELP_WIDTH = 100 };

static void print_entry(FILE *out, const char *name, const char *argument, const char *help)
{
	g_auto(GStrv) words = g_strsplit(help, " ", -1);
	int column = fprintf(out, "  --%s%s%s", name, argument ? " " : "", argument ? argument : "");

	for (char **word = words; *word; word++) {
		if (word == words ? column >= HELP_COLUMN : column + (int)strlen(*word) >= HELP_WIDTH) {
			fputc('\n', out);
			column = 0;
		}
		column += fprintf(out, "%*s%s", MAX(HELP_COLUMN - column, 1), "", *word);
	}
	fputc('\n', out);
}

char *help_describe_option(const struct option_spec *spec)
{
	GString *help = g_string_new(spec->help);

	if (spec->type == OPTION_CHOICE || spec->type == OPTION_SET) {
		g_string_append(help, spec->type == OPTION_SET ? " Any of:" : " One of:");
		for (const struct option_word *word = spec->words; word->word; word++)
			g_string_append_printf(help, " %s%s", word->word, word[1].word ? "," : ".");
	}
	if (spec->initial)
		g_string_append_printf(help, " Default: %s.", spec->initial);
	return g_string_free(help, false);
}

static void print_option(FILE *out, const struct option_spec *spec)
{
	g_autofree char *name = invocation_flag_name(spec);
	g_autofree char *help = help_describe_option(spec);

	print_entry(out, name, spec->argument, help);
}

static void print_options(FILE *out)
{
	fputs("\nOptions. Each is also a variable: --fail-on is LEAKTRACE_FAIL_ON. --no-NAME turns a switch off.\n",
	      out);
	for (const struct option_spec *spec = option_table; spec->name; spec++) {
		if (spec->heading)
			fprintf(out, "\n%s:\n", spec->heading);
		print_option(out, spec);
	}
}

void help_print_overview(FILE *out)
{
	fputs("Finds memory leaks and heap errors in any dynamically linked program, without recompiling it.\n\n"
	      "Usage: leaktrace COMMAND [OPTIONS] ...\n"
	      "       leaktrace [VALGRIND'S FLAGS] PROGRAM [ARGUMENTS]\n"
	      "       LD_PRELOAD=libleaktrace.so PROGRAM [ARGUMENTS]\n",
	      out);
	for (const struct command *command = command_table; command->name; command++) {
		g_autofree char *usage = g_strjoin(" ", command->name, command->operands, NULL);

		if (command->heading)
			fprintf(out, "\n%s:\n", command->heading);
		if (*command->name != '_')
			fprintf(out, "  %-*s %s\n", HELP_COLUMN - 3, usage, command->summary);
	}
	print_options(out);
	fputs("\n`leaktrace COMMAND --help` adds that command's own flags.\n\n"
	      "Exit status: the program's own if the gate passed; 23 if it failed; 125 if leaktrace could not check;\n"
	      "126 or 127 if the program could not be executed or found.\n",
	      out);
}

void help_print_command(FILE *out, const struct command *command)
{
	fprintf(out, "Usage: leaktrace %s [OPTIONS] %s\n\n%s.\n%s", command->name, command->operands, command->summary,
		command->flags ? "\n" : "");
	for (const struct flag *flag = command->flags; flag && flag->name; flag++)
		print_entry(out, flag->name, flag->argument, flag->help);
	print_options(out);
}
