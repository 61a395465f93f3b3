/* Handles every error, and still leaks under `leaktrace inject`: see docs/inject.md. Link it with -lyaml. */
#include <string.h>
#include <yaml.h>

int main(void)
{
	const char *text = "%TAG ! tag:example.com,2000:\n--- !point [1, 2]\n";
	yaml_parser_t parser;
	yaml_document_t document;

	if (!yaml_parser_initialize(&parser))
		return 1;
	yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
	int is_loaded = yaml_parser_load(&parser, &document);

	if (is_loaded)
		yaml_document_delete(&document);
	yaml_parser_delete(&parser);
	return !is_loaded;
}
