#include "tool/live/areas.h"

#include "tool/live/proc.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KIB = 1024, WINDOW = 4096 };

/* Asking about each page of a larger part would take too long. */
#define LARGEST_ASKED (16UL << 30)
#define PAGE_IS_PRESENT (1UL << 63)

/* start-end, the permissions as in "rw-s", the offset, the device, the inode, the name */
static struct area parse_heading(char *line)
{
	struct area area = { .start = g_ascii_strtoull(line, &line, 16) };

	area.end = g_ascii_strtoull(line + (*line == '-'), &line, 16);
	if (strlen(line) > strlen(" rw-s"))
		area.flags = (strncmp(line, " ---", 4) != 0 ? AREA_ACCESSIBLE : 0) |
			     (line[2] == 'w' ? AREA_WRITABLE : 0) | (line[4] == 's' ? AREA_SHARED : 0);
	for (int field = 0; field < 4; field++) {
		line += strspn(line, " ");
		line += strcspn(line, " ");
	}
	area.name = line + strspn(line, " ");
	return area;
}

static void parse_detail(const char *line, struct area *area)
{
	if (g_str_has_prefix(line, "Rss:"))
		area->resident = proc_number(line, "Rss:", 0) * KIB;
	else if (g_str_has_prefix(line, "Swap:"))
		area->swapped = proc_number(line, "Swap:", 0) * KIB;
	else if (g_str_has_prefix(line, "VmFlags:"))
		area->flags |= (strstr(line, " nr") ? AREA_UNRESERVED : 0) |
			       (strstr(line, " rr") ? AREA_RANDOM_ACCESS : 0) |
			       (strstr(line, " dc") || strstr(line, " wf") ? AREA_NOT_INHERITED : 0);
}

struct areas *areas_read(int pid)
{
	char *text = proc_read(pid, "smaps");

	if (!text || !*text) {
		g_free(text);
		return NULL;
	}
	struct areas areas = { g_array_new(false, false, sizeof(struct area)), text, proc_open(pid, "pagemap") };

	for (char *line; (line = strsep(&text, "\n")) && *line;) {
		if (!g_ascii_isupper(*line)) {
			struct area area = parse_heading(line);

			g_array_append_val(areas.list, area);
		} else if (areas.list->len) {
			parse_detail(line, &g_array_index(areas.list, struct area, areas.list->len - 1));
		}
	}
	return g_memdup2(&areas, sizeof areas);
}

void areas_free(struct areas *areas)
{
	if (areas->page_map >= 0)
		close(areas->page_map);
	g_array_unref(areas->list);
	g_free(areas->text);
	g_free(areas);
}

bool area_is_anonymous(const struct area *area)
{
	return !*area->name || g_str_has_prefix(area->name, "[anon:") || g_str_equal(area->name, "[heap]");
}

bool area_is_file(const struct area *area)
{
	static const char *const shared_memory[] = { "/dev/zero", "/dev/shm/", "/memfd:", "/SYSV", "[anon_shmem:" };

	for (size_t i = 0; i < G_N_ELEMENTS(shared_memory); i++)
		if (g_str_has_prefix(area->name, shared_memory[i]))
			return false;
	return !area_is_anonymous(area);
}

static int compare_with_area(const void *address, const void *element)
{
	const struct area *area = element;

	return (*(const uint64_t *)address >= area->end) - (*(const uint64_t *)address < area->start);
}

const struct area *areas_find(const struct areas *areas, uint64_t address)
{
	return bsearch(&address, areas->list->data, areas->list->len, sizeof(struct area), compare_with_area);
}

static bool count_present(int page_map, uint64_t start, uint64_t end, uint64_t *bytes)
{
	uint64_t page = (uint64_t)getpagesize(), entries[WINDOW];

	for (uint64_t first = start / page, last = (end - 1) / page; first <= last; first += WINDOW) {
		size_t count = MIN(last - first + 1, WINDOW), size = count * sizeof *entries;

		if (pread(page_map, entries, size, (off_t)(first * sizeof *entries)) != (ssize_t)size)
			return false;
		for (size_t i = 0; i < count; i++)
			if (entries[i] & PAGE_IS_PRESENT)
				*bytes += MIN((first + i + 1) * page, end) - MAX((first + i) * page, start);
	}
	return true;
}

uint64_t areas_resident_in(const struct areas *areas, const struct area *area, uint64_t start, uint64_t end)
{
	uint64_t size = area->end - area->start, bytes = 0;

	start = MAX(start, area->start);
	end = MIN(end, area->end);
	if (start >= end || !area->resident)
		return 0;
	if (end - start == size || area->resident == size)
		return MIN(area->resident, end - start);
	/* The page of zeros is present wherever it was read, but is not resident. */
	if (end - start <= LARGEST_ASKED && count_present(areas->page_map, start, end, &bytes))
		return MIN(bytes, area->resident);
	return (uint64_t)((double)area->resident * (double)(end - start) / (double)size);
}
