/* Writes a page that needs no other file: its styles, its script, and the document that the script draws. */
#pragma once

#include "tool/render/json/values.h"

/* Releases the document. Its "headline" and "reason" are what a browser without JavaScript shows. */
void html_page_write(FILE *out, const unsigned char *script, json_t *document);
