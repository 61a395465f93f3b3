/* Keeps one copy of each name that the program gives. Lookups take no lock. Call inside a section. */
#pragma once

#include "runtime/os/compiler.h"

enum { NAME_LENGTH_LIMIT = 255, NAME_ID_BITS = 17 };

/* How many names there may be for a new one to be kept. Scopes named after requests must not crowd out kinds. */
enum name_room { ROOM_FOR_LABELS = 48 << 10, ROOM_FOR_KINDS = 64 << 10 };

struct name {
	uint32_t id; /* not 0 */
	uint32_t length;
	const char *text;
};

/* Stands for all names that there was no room for. */
extern INTERNAL const struct name name_other;

/* `length`, less the first bytes of a UTF-8 character that a cut there would split. */
size_t names_whole_length(const char *text, size_t length);

/* How much of a text is kept as its name. */
size_t names_length(const char *text);

/* Equal texts give the same pointer, and never NULL. A NULL text is the empty one. */
const struct name *names_keep(const char *text, enum name_room room);
