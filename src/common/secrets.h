/* Finds the secrets in a command line; docs/outputs.md lists the rules. Nothing here allocates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Only secrets that start within this many bytes are found. They may end anywhere. */
enum { SECRETS_RANGE = 16 << 10 };

/* One bit for each byte of the arguments, counted as if they were concatenated with their NULs. */
struct secrets {
	uint8_t bits[SECRETS_RANGE / 8];
};

/* Sets the bits of the secret bytes. `secrets` must be zeroed first. Both arrays end with NULL. */
void secrets_find(struct secrets *secrets, char *const *arguments, char *const *environment);

static inline bool secrets_cover(const struct secrets *secrets, size_t offset)
{
	return secrets->bits[offset / 8] >> offset % 8 & 1;
}
