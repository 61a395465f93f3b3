#include "tool/live/resources.h"

#include "tool/base/rights.h"
#include "tool/base/table.h"
#include "tool/live/proc.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* glibc's descriptor of a thread is smaller than this, and its stack's area ends no further above it. */
enum { DESCRIPTOR_SIZE = 4096, TOP_OF_STACK = 16 << 10 };

static int by_value(const void *left, const void *right)
{
	return -table_descending(*(const uint64_t *)left, *(const uint64_t *)right);
}

static int by_kind_and_id(const void *first, const void *second)
{
	const struct live_resource *left = first, *right = second;

	return left->kind != right->kind ? left->kind - right->kind : by_value(&left->id, &right->id);
}

/* The kernel knows where each thread keeps its list of robust mutexes, which is in its descriptor. */
static GArray *running_threads(int pid)
{
	WITH_OWN_RIGHTS;
	g_autoptr(GArray) ids = proc_list(pid, "task");
	GArray *threads = g_array_new(false, false, sizeof(uint64_t));

	for (unsigned i = 0; ids && i < ids->len; i++) {
		uint64_t head = 0;
		size_t size = 0;

		if (syscall(SYS_get_robust_list, g_array_index(ids, int, i), &head, &size) == 0 || errno != ESRCH)
			g_array_append_val(threads, head);
	}
	g_array_sort(threads, by_value);
	return threads;
}

struct resources resources_read(int pid, const struct trace *profile)
{
	struct resources resources = { g_array_new(false, false, sizeof(struct live_resource)), running_threads(pid) };
	const struct live_resource *slots = NULL;

	for (size_t at = 0; (slots = trace_next_record(profile, LIVE_RESOURCES, 0, &at));)
		for (size_t i = 0; i < trace_record_size(slots) / sizeof *slots; i++)
			if (slots[i].state != LIVE_SLOT_EMPTY)
				g_array_append_val(resources.slots, slots[i]);
	g_array_sort(resources.slots, by_kind_and_id);
	return resources;
}

void resources_clear(struct resources *resources)
{
	g_clear_pointer(&resources->slots, g_array_unref);
	g_clear_pointer(&resources->threads, g_array_unref);
}

/* The position of the first element that is not before `key`. */
static unsigned lower_bound(const GArray *array, const void *key, GCompareFunc compare)
{
	unsigned low = 0, high = array->len, size = g_array_get_element_size((GArray *)array);

	while (low < high) {
		unsigned middle = (low + high) / 2;

		if (compare(array->data + (size_t)middle * size, key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static const struct live_resource *resource_in(const struct resources *resources, enum resource_kind kind,
					       uint64_t start, uint64_t size)
{
	unsigned at =
		lower_bound(resources->slots, &(struct live_resource){ .kind = kind, .id = start }, by_kind_and_id);
	const struct live_resource *found =
		at < resources->slots->len ? &g_array_index(resources->slots, struct live_resource, at) : NULL;

	return found && found->kind == kind && found->id - start < size ? found : NULL;
}

static bool runs_in(const struct resources *resources, uint64_t start, uint64_t size)
{
	unsigned at = lower_bound(resources->threads, &start, by_value);

	return at < resources->threads->len && g_array_index(resources->threads, uint64_t, at) - start < size;
}

bool resources_has_thread_on(const struct resources *resources, const struct area *area)
{
	const struct live_resource *thread =
		resource_in(resources, RESOURCE_THREAD, area->end - TOP_OF_STACK, TOP_OF_STACK);

	return thread && (thread->state == LIVE_SLOT_HELD || runs_in(resources, thread->id, DESCRIPTOR_SIZE));
}

struct tally {
	const struct resources *resources;
	const struct areas *areas;
	GArray *list;
	GHashTable *positions; /* plus 1, by kind and site */
};

static struct trace_resource_sum *count(struct tally *tally, enum resource_kind kind, uint32_t site)
{
	unsigned position = GPOINTER_TO_UINT(table_find(tally->positions, KEY(kind, site)));

	if (!position) {
		g_array_append_vals(tally->list, &(struct trace_resource_sum){ kind, site }, 1);
		position = tally->list->len;
		table_put(tally->positions, KEY(kind, site), GUINT_TO_POINTER(position));
	}
	struct trace_resource_sum *sum = &g_array_index(tally->list, struct trace_resource_sum, position - 1);

	sum->count++;
	return sum;
}

/* A file that is being read in is no growth: the kernel drops its pages when it needs them. */
static void count_mapping(struct tally *tally, const struct live_resource *mapping)
{
	struct trace_resource_sum *sum = count(tally, RESOURCE_MAPPING, mapping->site);
	uint64_t end = mapping->id + mapping->size;
	const struct area *area = tally->areas ? areas_find(tally->areas, mapping->id) : NULL;
	const struct area *last =
		area ? &g_array_index(tally->areas->list, struct area, tally->areas->list->len) : NULL;

	sum->bytes += mapping->size;
	for (; area != last && area->start < end; area++)
		sum->resident += area_is_file(area) ? 0 : areas_resident_in(tally->areas, area, mapping->id, end);
}

static void count_thread(struct tally *tally, uint32_t site, uint64_t descriptor)
{
	struct trace_resource_sum *sum = count(tally, RESOURCE_THREAD, site);
	const struct area *stack = tally->areas ? areas_find(tally->areas, descriptor) : NULL;

	if (stack && site && stack->end - descriptor <= TOP_OF_STACK) {
		sum->bytes += stack->end - stack->start;
		sum->resident += stack->resident;
	}
}

static void count_unknown_threads(struct tally *tally)
{
	const struct resources *resources = tally->resources;

	for (unsigned i = 0; i < resources->threads->len; i++) {
		uint64_t head = g_array_index(resources->threads, uint64_t, i);

		if (!resource_in(resources, RESOURCE_THREAD, head - DESCRIPTOR_SIZE, DESCRIPTOR_SIZE))
			count_thread(tally, 0, head);
	}
}

/* glibc opens and closes descriptors inside itself, so the kernel's list counts where it can be had. */
GArray *resources_by_site(int pid, const struct resources *resources, const struct areas *areas)
{
	g_autoptr(GHashTable) positions = table_new(NULL);
	g_autoptr(GArray) descriptors = proc_list(pid, "fd");
	struct tally tally = { resources, areas, g_array_new(false, false, sizeof(struct trace_resource_sum)),
			       positions };

	for (unsigned i = 0; i < resources->slots->len; i++) {
		const struct live_resource *resource = &g_array_index(resources->slots, struct live_resource, i);

		/* A slot that is being moved may have been read twice. */
		if (i && by_kind_and_id(resource - 1, resource) == 0)
			continue;
		if (resource->kind == RESOURCE_MAPPING)
			count_mapping(&tally, resource);
		else if (resource->kind == RESOURCE_DESCRIPTOR && !descriptors)
			count(&tally, RESOURCE_DESCRIPTOR, resource->site);
		else if (resource->kind == RESOURCE_THREAD &&
			 (resource->state == LIVE_SLOT_HELD || runs_in(resources, resource->id, DESCRIPTOR_SIZE)))
			count_thread(&tally, resource->site, resource->id);
	}
	count_unknown_threads(&tally);
	for (unsigned i = 0; descriptors && i < descriptors->len; i++) {
		const struct live_resource *known =
			resource_in(resources, RESOURCE_DESCRIPTOR, (uint64_t)g_array_index(descriptors, int, i), 1);

		count(&tally, RESOURCE_DESCRIPTOR, known ? known->site : 0);
	}
	return tally.list;
}
