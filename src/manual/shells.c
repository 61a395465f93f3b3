/* The rows of the completions. fish reads what g_shell_quote() gives as the other shells do, but for backslashes. */
#include "manual/syntax.h"

enum operand { OPERAND_FILE, OPERAND_COMMAND, OPERAND_PROCESS };

static const char *const operand_names[] = { "file", "command", "process" };

static enum operand first_operand(const struct command *command)
{
	if (command->style & INVOCATION_WRAPS)
		return OPERAND_COMMAND;
	return g_str_has_prefix(command->operands, "PID") ? OPERAND_PROCESS : OPERAND_FILE;
}

static void print_bash_command(const struct command *command)
{
	printf("\t['%s']=%s\n", command->name, operand_names[first_operand(command)]);
}

static void print_bash_entry(const struct entry *entry)
{
	static const char *const values[] = {
		[VALUE_NONE] = "none",           [VALUE_TEXT] = "text",  [VALUE_FILE] = "file",
		[VALUE_DIRECTORY] = "directory", [VALUE_WORD] = "word ", [VALUE_WORDS] = "words "
	};

	printf("\t['%s --%s']='%s%s'\n", entry->command ? entry->command : "any", entry->name, values[entry->value],
	       entry->words ? entry->words : "");
}

static void print_zsh_command(const struct command *command)
{
	g_autofree char *summary = g_shell_quote(command->summary);

	printf("subcommands+=(%s:%s) operands[%s]=%s\n", command->name, summary, command->name,
	       operand_names[first_operand(command)]);
}

static char *zsh_action(const struct entry *entry)
{
	switch (entry->value) {
	case VALUE_FILE:
		return g_strdup("_files");
	case VALUE_DIRECTORY:
		return g_strdup("_files -/");
	case VALUE_WORD:
		return g_strdup_printf("(%s)", entry->words);
	case VALUE_WORDS:
		return g_strdup_printf("_sequence compadd - %s", entry->words);
	default:
		return g_strdup(" ");
	}
}

static void print_zsh_entry(const struct entry *entry)
{
	g_autofree char *brief = syntax_escape(entry->brief, "[]:");
	g_autofree char *action = zsh_action(entry);
	g_autofree char *spec =
		entry->argument ? g_strdup_printf("*--%s=[%s]:%s:%s", entry->name, brief, entry->argument, action)
				: g_strdup_printf("--%s[%s]", entry->name, brief);
	g_autofree char *quoted = g_shell_quote(spec);

	if (entry->command)
		printf("[[ $command == %s ]] && ", entry->command);
	printf("flags+=(%s)\n", quoted);
}

static void print_fish_command(const struct command *command)
{
	g_autofree char *summary = g_shell_quote(command->summary);

	printf("__leaktrace_add_command %s %s %s\n", command->name, operand_names[first_operand(command)], summary);
}

static void print_fish_entry(const struct entry *entry)
{
	g_autofree char *brief = g_shell_quote(entry->brief);

	printf("complete -c leaktrace -n '__leaktrace_takes_flags%s%s' -l %s -d %s", entry->command ? " " : "",
	       entry->command ? entry->command : "", entry->name, brief);
	if (entry->value == VALUE_FILE)
		printf(" -r -F");
	else if (entry->value == VALUE_DIRECTORY)
		printf(" -x -a '(__fish_complete_directories)'");
	else if (entry->value == VALUE_WORD)
		printf(" -x -a '%s'", entry->words);
	else if (entry->value == VALUE_WORDS)
		printf(" -x -a '(__fish_append , %s)'", entry->words);
	else if (entry->value == VALUE_TEXT)
		printf(" -x");
	putchar('\n');
	if (entry->argument)
		printf("set -ga __leaktrace_valued --%s\n", entry->name);
}

const struct syntax syntax_bash = { "bash", print_bash_command, print_bash_entry };
const struct syntax syntax_zsh = { "zsh", print_zsh_command, print_zsh_entry };
const struct syntax syntax_fish = { "fish", print_fish_command, print_fish_entry };
