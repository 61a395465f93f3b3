/* Helpers on top of Jansson for the JSON writers. */
#pragma once

#include "common/trace_format.h"

#include <jansson.h>
#include <stdio.h>

/* Sets a member of an object, and takes ownership of the value. */
#define SET json_object_set_new

/* Null for NULL; bytes that are not UTF-8 become U+FFFD. */
json_t *json_values_text(const char *text);

/* The same, and frees `text`. */
json_t *json_values_take_text(char *text);

json_t *json_values_count(uint64_t count);
json_t *json_values_amount(struct trace_amount amount);

/* Writes a document with a final newline, and releases it. */
void json_values_write(FILE *out, json_t *document);
