/* Formats numbers for reports. The results are returned by value, so that one printf can use several. */
#pragma once

#include <stdint.h>

struct words {
	char text[80];
};

/* "1,234,567" */
struct words wording_number(uint64_t number);

/* "blocks", "processes", "children" */
struct words wording_plural(const char *noun);

/* "1 block", "1,200 blocks", "2 processes" */
struct words wording_count(uint64_t count, const char *noun);

/* "100 B", "1.5 KiB", "20.0 MiB" */
struct words wording_size(uint64_t bytes);

#define NUMBER(number) wording_number(number).text
#define COUNT(count, noun) wording_count(count, noun).text
#define SIZE(bytes) wording_size(bytes).text
