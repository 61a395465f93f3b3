#include "tool/model/resources.h"

#include "tool/base/table.h"
#include "tool/trace/trace.h"

#include <sys/socket.h>

/* A shell keeps its script, and its copies of redirected descriptors, above the numbers that are left to scripts. */
enum { FIRST_DESCRIPTOR_OF_SHELL = 10 };

struct resources *resources_new(void)
{
	struct resources *resources = g_new(struct resources, 1);

	*resources = (struct resources){ g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(g_free),
					 g_ptr_array_new_with_free_func(g_free), table_new(NULL) };
	return resources;
}

void resources_free(struct resources *resources)
{
	g_ptr_array_unref(resources->list);
	g_ptr_array_unref(resources->held_mappings);
	g_ptr_array_unref(resources->crashes);
	g_hash_table_unref(resources->index);
	g_free(resources);
}

char *resources_socket_name(unsigned family)
{
	static const char *const names[] = { [AF_UNIX] = "AF_UNIX", [AF_INET] = "AF_INET", [AF_INET6] = "AF_INET6" };

	if (family < G_N_ELEMENTS(names) && names[family])
		return g_strconcat(names[family], " socket", NULL);
	return g_strdup_printf("pf-%u socket", family);
}

static const char *description_of(struct model *model, unsigned family, const char *detail)
{
	if (!family)
		return symbols_intern(model->symbols, detail);
	g_autofree char *socket = resources_socket_name(family);
	g_autofree char *description = g_strconcat(socket, *detail ? " " : "", detail, NULL);

	return symbols_intern(model->symbols, description);
}

/* A trace has its crash before its resources. */
static bool has_crashed(const struct resources *all, const struct process *process)
{
	return all->crashes->len && ((struct crash *)all->crashes->pdata[all->crashes->len - 1])->process == process;
}

static void merge_resource(struct model *model, const struct annotation_source *source,
			   const struct trace_annotation *row, const struct scope *scope)
{
	const struct trace_resource *record = row->record;
	struct resource resource = { .record = *record,
				     .context = source->context_of(source->merge, record->site),
				     .detail = symbols_intern(model->symbols, row->name),
				     .description = description_of(model, record->family, row->name),
				     .scope = scope,
				     .test = tests_of_node(source->tests, source->trace, record->site),
				     .process = source->process,
				     .is_cut_short = record->kind != RESOURCE_MAPPING &&
						     has_crashed(model->profile->resources, source->process) };

	if (record->owner == OWNER_PROGRAM && record->site && record->descriptor >= FIRST_DESCRIPTOR_OF_SHELL &&
	    process_is_system_shell(source->process))
		resource.record.owner = OWNER_LIBRARY;
	if (resource.record.owner == OWNER_PROGRAM && model_suppresses(model, source->process))
		resource.suppression = model->suppressor.match_resource(model->suppressor.self, &resource);
	if (resource_is_finding(&resource))
		amount_add(&source->site_of(source->merge, record->site)->resources[record->kind],
			   resource_amount(&resource));
	g_ptr_array_add(model->profile->resources->list, g_memdup2(&resource, sizeof resource));
}

static void merge_held_mapping(struct resources *all, const struct annotation_source *source,
			       const struct trace_held_mapping *record)
{
	struct held_mapping wanted = { .context = source->context_of(source->merge, record->site),
				       .root = source->root_of(source->merge, record->root) };

	for (size_t i = 0; i < MAPPING_HOLDERS; i++)
		wanted.holders[i] = source->context_of(source->merge, record->holders[i]);

	struct key key = KEY(wanted.context, wanted.root, wanted.holders[0], wanted.holders[1]);
	struct held_mapping *mapping = table_find(all->index, key);

	if (!mapping)
		g_ptr_array_add(all->held_mappings,
				mapping = table_put(all->index, key, g_memdup2(&wanted, sizeof wanted)));
	amount_add(&mapping->amount, record->amount);
}

static void merge_crash(struct model *model, const struct annotation_source *source, const struct trace_crash *record)
{
	struct crash crash = { *record, source->context_of(source->merge, record->stack), source->process,
			       tests_of_node(source->tests, source->trace, record->stack) };

	struct heap_error access = { .record.access = ACCESS_READ, .stack = crash.context };

	if (source->process->injection && model_suppresses(model, source->process))
		crash.suppression = model->suppressor.match_error(model->suppressor.self, source->process, &access);
	g_ptr_array_add(model->profile->resources->crashes, g_memdup2(&crash, sizeof crash));
}

void resources_merge(struct model *model, const struct annotation_source *source, const struct trace_annotation *row,
		     const struct scope *scope)
{
	if (row->type == TRACE_CRASH)
		return merge_crash(model, source, row->record);
	/* A process that a guard fault cut short had no chance to dispose of anything. */
	if (source->process->state != PROCESS_CHECKED)
		return;
	/* The first run of `inject` tracks more than it reports. */
	unsigned kind =
		row->type == TRACE_RESOURCE ? ((const struct trace_resource *)row->record)->kind : RESOURCE_MAPPING;

	if (!(source->process->record.flags & FINDING_OF_RESOURCE(kind)))
		return;
	if (row->type == TRACE_RESOURCE)
		merge_resource(model, source, row, scope);
	else
		merge_held_mapping(model->profile->resources, source, row->record);
}
