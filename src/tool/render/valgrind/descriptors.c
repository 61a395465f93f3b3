#include "tool/render/valgrind/descriptors.h"

#include "tool/base/table.h"
#include "tool/render/shared/describe_resources.h"

bool valgrind_descriptors_are_asked(const struct report *report)
{
	return report->tracked & FINDING_DESCRIPTORS && report->input.listing != LISTING_BAD_CLOSES;
}

static char *describe_descriptor(const struct resource *resource)
{
	g_autofree char *socket = resources_socket_name(resource->record.family);
	bool is_named = resource->record.family ? *resource->detail : *resource->detail == '/';

	return g_strdup_printf("Open %s %d:%s%s", resource->record.family ? socket : "file descriptor",
			       resource->record.descriptor, is_named ? " " : "", is_named ? resource->detail : "");
}

/* Valgrind has no words for the other kinds. */
static struct valgrind_record *record_of(const struct report *report, const struct resource *resource, bool fails)
{
	static const char *const kinds[RESOURCE_KINDS] = { "FdNotClosed", "StreamNotClosed", "MappingLost",
							   "ThreadNotJoined", "ChildNotWaitedFor" };
	struct valgrind_record *record = g_new(struct valgrind_record, 1);
	bool is_descriptor = resource->record.descriptor >= 0;

	*record = (struct valgrind_record){
		.kind = kinds[is_descriptor ? RESOURCE_DESCRIPTOR : resource->record.kind],
		.what = is_descriptor ? describe_descriptor(resource)
				      : g_strdup_printf("%s: %s",
							describe_resource_amount(resource->record.kind,
										 resource_amount(resource))
								.text,
							resource->description),
		.stack = contexts_stack(report->input.model->contexts, resource->context),
		.resource = resource,
		.fails = fails,
	};
	return record;
}

static int by_place(const void *first, const void *second)
{
	const struct resource *left = (*(struct valgrind_record *const *)first)->resource;
	const struct resource *right = (*(struct valgrind_record *const *)second)->resource;
	int order = -table_descending(left->process->record.image, right->process->record.image);

	return order ? order : table_descending_signed(left->record.descriptor, right->record.descriptor);
}

void valgrind_descriptors_add_records(const struct report *report, GPtrArray *records)
{
	const GPtrArray *all = report->input.model->profile->resources->list;
	GPtrArray *added = g_ptr_array_new();

	for (unsigned i = 0; i < report->resources->len; i++) {
		const struct resource_finding *finding = report->resources->pdata[i];
		bool fails = report_resource_fails(report, finding);

		for (unsigned at = 0; finding->status != STATUS_KNOWN && at < finding->resources->len; at++) {
			const struct resource *resource = finding->resources->pdata[at];

			if (fails || finding->kind > RESOURCE_STREAM || !report->input.listing ||
			    (resource->record.descriptor >= 0 && valgrind_descriptors_are_asked(report)))
				g_ptr_array_add(added, record_of(report, resource, fails));
		}
	}
	for (unsigned i = 0; report->input.listing == LISTING_ALL && i < all->len; i++)
		if (((struct resource *)all->pdata[i])->record.owner != OWNER_PROGRAM)
			g_ptr_array_add(added, record_of(report, all->pdata[i], false));
	g_ptr_array_sort(added, by_place);
	g_ptr_array_extend_and_steal(records, added);
}

char *valgrind_descriptors_heading(const struct report *report, const struct process *process, const GPtrArray *records)
{
	const GPtrArray *all = report->input.model->profile->resources->list;
	unsigned standard = 0, others = 0;

	for (unsigned i = 0; i < all->len; i++) {
		const struct resource *resource = all->pdata[i];

		standard += resource->process == process && (unsigned)resource->record.descriptor <= 2;
	}
	for (unsigned i = 0; i < records->len; i++) {
		const struct resource *resource = ((struct valgrind_record *)records->pdata[i])->resource;

		others += resource && resource->process == process && resource->record.descriptor > 2;
	}
	return g_strdup_printf("FILE DESCRIPTORS: %u open (%u std) at exit.", standard + others, standard);
}
