/* The kernel's list of a process's mappings, with what is resident in each. Reading it does not stop the process. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum area_flag {
	AREA_ACCESSIBLE = 1 << 0,
	AREA_WRITABLE = 1 << 1,
	AREA_SHARED = 1 << 2,
	AREA_UNRESERVED = 1 << 3,    /* MAP_NORESERVE */
	AREA_RANDOM_ACCESS = 1 << 4, /* MADV_RANDOM, by which the runtime marks its own */
	AREA_NOT_INHERITED = 1 << 5, /* MADV_DONTFORK or MADV_WIPEONFORK */
};

struct area {
	uint64_t start, end;
	uint64_t resident, swapped;
	unsigned flags;
	const char *name; /* a path, something in brackets, or empty */
};

struct areas {
	GArray *list; /* of struct area, by address */
	char *text;   /* these two are private */
	int page_map;
};

/* NULL if the process has ended, or the kernel does not show it to this user. */
struct areas *areas_read(int pid);
void areas_free(struct areas *areas);

/* Whether it is private memory that no file backs; and whether it is neither that nor shared memory. */
bool area_is_anonymous(const struct area *area);
bool area_is_file(const struct area *area);

/* The area that holds an address, or NULL. */
const struct area *areas_find(const struct areas *areas, uint64_t address);

/* The resident bytes in a part of an area. */
uint64_t areas_resident_in(const struct areas *areas, const struct area *area, uint64_t start, uint64_t end);
