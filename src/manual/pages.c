/* The rows of the man page and of docs/options.md. */
#include "manual/syntax.h"

/* Without the zero-width \&, a line that starts with a dot or an apostrophe would be a request. */
static void print_man_text(const char *text)
{
	g_autofree char *escaped = syntax_escape(text, "-");

	printf("\\&%s\n", escaped);
}

static void print_man_command(const struct command *command)
{
	g_autofree char *operands = syntax_escape(command->operands, "-");
	g_autofree char *sentence = g_strconcat(command->summary, ".", NULL);

	if (command->heading)
		printf(".SS %s\n", command->heading);
	printf(".TP\n\\fB%s\\fR \\fI%s\\fR\n", command->name, operands);
	print_man_text(sentence);
}

static void print_man_entry(const struct entry *entry)
{
	g_autofree char *name = syntax_escape(entry->name, "-");
	g_autofree char *argument = entry->argument ? syntax_escape(entry->argument, "-") : NULL;

	if (entry->heading)
		printf(".SS %s\n", entry->heading);
	printf(".TP\n\\fB%s%s\\-\\-%s\\fR", entry->command ? entry->command : "", entry->command ? " " : "", name);
	if (argument)
		printf(" \\fI%s\\fR", argument);
	if (entry->variable)
		printf(", \\fB" OPTION_PREFIX "%s\\fR", entry->variable);
	putchar('\n');
	print_man_text(entry->help);
}

static void print_markdown_command(const struct command *command)
{
	g_autofree char *operands = syntax_escape(command->operands, "|");

	printf("| `%s %s` | %s. |\n", command->name, operands, command->summary);
}

static void print_markdown_entry(const struct entry *entry)
{
	g_autofree char *flag = g_strjoin(" ", entry->name, entry->argument, NULL);
	g_autofree char *cell = syntax_escape(flag, "|");
	g_autofree char *help = syntax_escape(entry->help, "|*<");

	if (entry->heading)
		printf("\n## %s\n\n| flag | variable | meaning |\n|---|---|---|\n", entry->heading);
	if (entry->command)
		printf("| `%s` | `--%s` | %s |\n", entry->command, cell, help);
	else
		printf("| `--%s` | `" OPTION_PREFIX "%s` | %s |\n", cell, entry->variable, help);
}

const struct syntax syntax_man = { "man", print_man_command, print_man_entry };
const struct syntax syntax_markdown = { "markdown", print_markdown_command, print_markdown_entry };
