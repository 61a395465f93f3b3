#include "runtime/heap/heap.h"

#include "runtime/os/process.h"
#include "runtime/os/symbols.h"

#include <dlfcn.h>
#include <malloc.h>
#include <string.h>

struct heap heap;

static const struct known_heap {
	const char *name, *telltale;
	enum heap_kind kind;
	size_t crowded_below;
} known_heaps[] = {
	{ "glibc", "gnu_get_libc_version", HEAP_GLIBC, 0 }, { "jemalloc", "mallctl", HEAP_JEMALLOC, 17 },
	{ "tcmalloc", "tc_malloc", HEAP_OTHER, 32 },        { "mimalloc", "mi_malloc", HEAP_OTHER, 32 },
	{ "unknown", "malloc", HEAP_UNKNOWN, 32 },
};

static bool mentions(const char *variable, const char *word)
{
	const char *value = process_variable(process.environment, variable);

	return value && strstr(value, word);
}

static bool fills_blocks(void)
{
	const char *perturb = process_variable(process.environment, "MALLOC_PERTURB_");

	if (heap.kind == HEAP_GLIBC)
		return (perturb && strcmp(perturb, "0") != 0) || mentions("GLIBC_TUNABLES", "malloc.perturb");
	return heap.kind == HEAP_UNKNOWN || mentions("MALLOC_CONF", "junk:true") ||
	       mentions("MALLOC_CONF", "junk:alloc");
}

/* jemalloc has no pvalloc. libc's would return a block that jemalloc's free cannot take. */
static void *pvalloc_by_memalign(size_t size)
{
	return heap.memalign(process.page_size, larger(size, align_up(size, process.page_size)));
}

static int note_tls(struct dl_phdr_info *module, size_t size, void *unused)
{
	uintptr_t start = (uintptr_t)module->dlpi_tls_data;

	(void)size, (void)unused;
	for (size_t i = 0; module->dlpi_addr == heap.object->l_addr && start && i < module->dlpi_phnum; i++)
		if (module->dlpi_phdr[i].p_type == PT_TLS)
			heap.tls = (struct range){ start, start + module->dlpi_phdr[i].p_memsz };
	return 0;
}

static void identify(void)
{
	const struct known_heap *known = known_heaps;
	struct definition malloc_definition = symbols_next("malloc");
	struct dl_find_object found;

	heap.object = malloc_definition.object;
	while (!symbols_in(heap.object, known->telltale).address)
		known++;
	heap.kind = known->kind;
	heap.name = known->name;
	heap.crowded_below = known->crowded_below;
	if (heap.kind != HEAP_GLIBC && _dl_find_object(malloc_definition.address, &found) == 0)
		heap.image = (struct range){ (uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end };
	if (heap.kind == HEAP_JEMALLOC || heap.kind == HEAP_OTHER)
		dl_iterate_phdr(note_tls, NULL);
}

void heap_start(void)
{
	identify();
	heap.malloc = symbols_next("malloc").address;
	heap.free = symbols_next("free").address;
	heap.calloc = symbols_next("calloc").address;
	heap.realloc = symbols_next("realloc").address;
	heap.usable_size = symbols_next("malloc_usable_size").address;
	heap.posix_memalign = symbols_next("posix_memalign").address;
	heap.aligned_alloc = symbols_next("aligned_alloc").address;
	heap.memalign = symbols_next("memalign").address;
	heap.valloc = symbols_next("valloc").address;
	heap.pvalloc = symbols_next("pvalloc").address;
	heap.clears = !fills_blocks();
	heap.keeps_spares = heap.kind == HEAP_GLIBC && heap.clears && !mentions("GLIBC_TUNABLES", "malloc.tcache");
	if (heap.kind == HEAP_JEMALLOC) {
		heap.pvalloc = pvalloc_by_memalign;
		heap.mallocx = symbols_in(heap.object, "mallocx").address;
		heap.rallocx = symbols_in(heap.object, "rallocx").address;
		heap.dallocx = symbols_in(heap.object, "dallocx").address;
		heap.mallctl = symbols_in(heap.object, "mallctl").address;
	} else if (settings.allocator == ALLOCATOR_JEMALLOC) {
		process_refuse(
			"leaktrace: LEAKTRACE_ALLOCATOR=jemalloc, but jemalloc is not loaded after leaktrace; "
			"use LD_PRELOAD=libleaktrace.so:libjemalloc.so.2, or leaktrace run --allocator jemalloc\n");
	}
}

static uint64_t jemalloc_figure(const char *name)
{
	size_t value = 0, size = sizeof value;

	heap.mallctl(name, &value, &size, NULL, 0);
	return value;
}

void heap_read_statistics(struct trace_summary *summary, uint64_t spare)
{
	if (heap.kind == HEAP_JEMALLOC) {
		uint64_t epoch = 1; /* writing it refreshes the figures */

		heap.mallctl("epoch", NULL, NULL, &epoch, sizeof epoch);
		summary->allocator_in_use = jemalloc_figure("stats.allocated");
		summary->allocator_active = jemalloc_figure("stats.active");
		summary->allocator_resident = jemalloc_figure("stats.resident");
		summary->allocator_retained = jemalloc_figure("stats.retained");
	} else if (heap.kind == HEAP_GLIBC) {
		struct mallinfo2 figures = NEXT(mallinfo2)();

		/* glibc does not say which pages are resident. What it holds is the nearest figure; the top could be
		 * trimmed. */
		summary->allocator_in_use = figures.uordblks - smaller(spare, figures.uordblks) + figures.hblkhd;
		summary->allocator_resident = figures.arena + figures.hblkhd;
		summary->allocator_active = summary->allocator_resident - figures.keepcost;
		summary->allocator_retained = figures.keepcost;
	}
}
