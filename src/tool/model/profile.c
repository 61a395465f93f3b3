#include "tool/model/profile.h"

#include "tool/base/table.h"
#include "tool/model/breakdown.h"
#include "tool/model/memory.h"
#include "tool/model/resources.h"

struct profile_index {
	GHashTable *members; /* of every type, which is part of the key */
	GPtrArray *roots;
};

enum member { MEMBER_THREAD, MEMBER_ROOT, MEMBER_SITE, MEMBER_RETENTION_NODE, MEMBER_ERROR };

/* The first part of a key. */
#define TYPE(member, kind) ((member) << 8 | (kind))

static void free_retention_node(void *data)
{
	g_clear_pointer(&((struct retention_node *)data)->tests, g_array_unref);
	g_free(data);
}

static void free_error(void *data)
{
	g_clear_pointer(&((struct heap_error *)data)->tests, g_array_unref);
	g_clear_pointer(&((struct heap_error *)data)->events, g_array_unref);
	g_free(data);
}

struct profile *profile_new(void)
{
	struct profile *profile = g_new(struct profile, 1);
	struct profile_index index = { table_new(NULL), g_ptr_array_new_with_free_func(g_free) };

	*profile = (struct profile){ .sites = g_ptr_array_new_with_free_func(g_free),
				     .retention_nodes = g_ptr_array_new_with_free_func(free_retention_node),
				     .errors = g_ptr_array_new_with_free_func(free_error),
				     .threads = g_ptr_array_new_with_free_func(g_free),
				     .breakdown = breakdown_new(),
				     .annotations = annotations_new(),
				     .resources = resources_new(),
				     .memory = memory_new(),
				     .index = g_memdup2(&index, sizeof index) };
	return profile;
}

void profile_free(struct profile *profile)
{
	g_ptr_array_unref(profile->sites);
	g_ptr_array_unref(profile->retention_nodes);
	g_ptr_array_unref(profile->errors);
	g_ptr_array_unref(profile->threads);
	breakdown_free(profile->breakdown);
	annotations_free(profile->annotations);
	resources_free(profile->resources);
	memory_free(profile->memory);
	g_hash_table_unref(profile->index->members);
	g_ptr_array_unref(profile->index->roots);
	g_free(profile->index);
	g_free(profile);
}

static void *find_or_add(struct profile *profile, GPtrArray *list, struct key key, const void *wanted, size_t size)
{
	void *member = table_find(profile->index->members, key);

	if (!member) {
		member = table_put(profile->index->members, key, g_memdup2(wanted, size));
		g_ptr_array_add(list, member);
	}
	return member;
}

const struct thread *profile_thread(struct profile *profile, const struct thread *wanted)
{
	return find_or_add(profile, profile->threads, KEY(TYPE(MEMBER_THREAD, 0), wanted->number, wanted->name), wanted,
			   sizeof *wanted);
}

const struct root *profile_root(struct profile *profile, const struct root *wanted)
{
	return find_or_add(profile, profile->index->roots,
			   KEY(TYPE(MEMBER_ROOT, wanted->kind), wanted->module, wanted->address,
			       wanted->thread ? (uintptr_t)wanted->thread : (uintptr_t)wanted->tid),
			   wanted, sizeof *wanted);
}

struct site *profile_site(struct profile *profile, const struct site *wanted)
{
	return find_or_add(profile, profile->sites, KEY(TYPE(MEMBER_SITE, 0), wanted->context, wanted->thread), wanted,
			   sizeof *wanted);
}

struct retention_node *profile_retention_node(struct profile *profile, const struct retention_node *wanted)
{
	const void *holder = wanted->parent ? (const void *)wanted->parent : wanted->root;

	holder = holder ? holder : wanted->injection;
	return find_or_add(profile, profile->retention_nodes,
			   KEY(TYPE(MEMBER_RETENTION_NODE, wanted->kind), holder, wanted->context, wanted->suppression),
			   wanted, sizeof *wanted);
}

struct heap_error *profile_error(struct profile *profile, const struct heap_error *wanted)
{
	/* An overwrite that was found at exit has only the block's allocation stack. */
	const struct context *place = wanted->stack ? wanted->stack : wanted->allocated;

	return find_or_add(profile, profile->errors,
			   KEY(TYPE(MEMBER_ERROR, wanted->record.kind), place, wanted->suppression, wanted->injection),
			   wanted, sizeof *wanted);
}
