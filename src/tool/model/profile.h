/* Finds or adds the members of a `struct profile`. Only merging changes one. */
#pragma once

#include "tool/model/model.h"

struct profile *profile_new(void);
void profile_free(struct profile *profile);

/* Each returns the member with the same key as `wanted`, adding a copy of `wanted` if there is none. */
const struct thread *profile_thread(struct profile *profile, const struct thread *wanted);
const struct root *profile_root(struct profile *profile, const struct root *wanted);
struct site *profile_site(struct profile *profile, const struct site *wanted);
struct retention_node *profile_retention_node(struct profile *profile, const struct retention_node *wanted);
struct heap_error *profile_error(struct profile *profile, const struct heap_error *wanted);
