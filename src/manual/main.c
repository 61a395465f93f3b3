/*
 * generate SYNTAX TEMPLATE: makes the man page, the completions and docs/options.md during the build. It prints the
 * template, and replaces each line such as @OPTIONS@ with the rows of that table.
 */
#include "manual/syntax.h"

#include <stdlib.h>
#include <string.h>

static const struct syntax *find_syntax(const char *name)
{
	static const struct syntax *const syntaxes[] = { &syntax_man, &syntax_markdown, &syntax_bash, &syntax_zsh,
							 &syntax_fish };

	for (size_t i = 0; i < G_N_ELEMENTS(syntaxes); i++)
		if (strcmp(syntaxes[i]->name, name) == 0)
			return syntaxes[i];
	return NULL;
}

static void print_commands(const struct syntax *syntax)
{
	for (const struct command *command = command_table; command->name; command++)
		if (*command->name != '_')
			syntax->print_command(command);
}

static void print_entries(const struct syntax *syntax, GPtrArray *entries)
{
	for (unsigned i = 0; i < entries->len; i++)
		syntax->print_entry(entries->pdata[i]);
	g_ptr_array_unref(entries);
}

static void print_line(const struct syntax *syntax, const char *line)
{
	if (strstr(line, "@COMMANDS@"))
		print_commands(syntax);
	else if (strstr(line, "@FLAGS@"))
		print_entries(syntax, entry_list_flags());
	else if (strstr(line, "@OPTIONS@"))
		print_entries(syntax, entry_list_options());
	else if (strstr(line, "@SPELLINGS@"))
		print_entries(syntax, entry_list_spellings());
	else
		puts(line);
}

int main(int count, char **arguments)
{
	const struct syntax *syntax = count == 3 ? find_syntax(arguments[1]) : NULL;
	g_autoptr(GError) error = NULL;
	g_autofree char *content = NULL;

	if (!syntax || !g_file_get_contents(arguments[2], &content, NULL, &error)) {
		fprintf(stderr, "%s\n", error ? error->message : "usage: generate SYNTAX TEMPLATE");
		return EXIT_FAILURE;
	}
	g_autoptr(GString) template = g_string_new(g_strchomp(content));

	g_string_replace(template, "@VERSION@", LEAKTRACE_VERSION, 0);

	g_auto(GStrv) lines = g_strsplit(template->str, "\n", -1);

	for (char **line = lines; *line; line++)
		print_line(syntax, *line);
	return fflush(stdout) == 0 && !ferror(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}
