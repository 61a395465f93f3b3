#include "runtime/blocks/native/heap.h"

#include "runtime/base/assertions.h"
#include "runtime/base/process.h"
#include "runtime/os/glibc.h"
#include "runtime/os/loader.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"

#include <malloc.h>
#include <string.h>

struct heap heap;

/* In the order of enum heap_kind. */
static const struct known_heap {
	const char *name, *identifying_symbol;
	enum heap_kind kind;
	size_t dense_below;
} known_heaps[] = {
	{ "glibc", "gnu_get_libc_version", HEAP_GLIBC, 0 }, { "jemalloc", "mallctl", HEAP_JEMALLOC, 17 },
	{ "tcmalloc", "tc_malloc", HEAP_TCMALLOC, 32 },     { "mimalloc", "mi_malloc", HEAP_MIMALLOC, 32 },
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
	return heap.memalign(system_page_size, larger(size, align_up(size, system_page_size)));
}

static int note_tls(struct dl_phdr_info *module, size_t size, void *data)
{
	struct allocator_library *library = data;
	uintptr_t start = (uintptr_t)module->dlpi_tls_data;

	(void)size;
	for (size_t i = 0; module->dlpi_addr == library->object->l_addr && start && i < module->dlpi_phnum; i++)
		if (module->dlpi_phdr[i].p_type == PT_TLS)
			library->tls = (struct range){ start, start + module->dlpi_phdr[i].p_memsz };
	return 0;
}

static bool is_named_as_allocator(const struct link_map *object)
{
	const char *slash = strrchr(object->l_name, '/');

	return strstr(slash ? slash : object->l_name, "malloc");
}

static void add_library(struct definition definition, const struct known_heap *known)
{
	struct allocator_library library = { definition.object }, *place = heap.libraries;

	library.image = loader_find((uintptr_t)definition.address).image;
	if (!library.image.end || allocator_library_of(definition.object))
		return;
	library.is_only_allocator = known->kind != HEAP_UNKNOWN && is_named_as_allocator(definition.object);
	library.holds_its_blocks = library.is_only_allocator || known->kind == HEAP_UNKNOWN;
	if (library.is_only_allocator)
		dl_iterate_phdr(note_tls, &library);
	while (place->object)
		place++;
	for (; place > heap.libraries && place[-1].tls.start > library.tls.start; place--)
		*place = place[-1];
	*place = library;
	heap.dense_below = larger(heap.dense_below, known->dense_below);
}

static void add_if_called_by_name(const struct known_heap *known)
{
	struct definition definition = symbols_after(symbols_self(), known->identifying_symbol);

	if (definition.object && is_named_as_allocator(definition.object))
		add_library(definition, known);
}

static void identify(void)
{
	const struct known_heap *known = known_heaps;
	struct definition malloc_definition = symbols_next("malloc");

	heap.object = malloc_definition.object;
	while (!symbols_in(heap.object, known->identifying_symbol).address)
		known++;
	heap.kind = known->kind;
	heap.name = known->name;
	if (heap.kind != HEAP_GLIBC)
		add_library(malloc_definition, known);
	add_if_called_by_name(&known_heaps[HEAP_TCMALLOC]);
	add_if_called_by_name(&known_heaps[HEAP_MIMALLOC]);
	heap.main_arena = glibc_find_main_arena(process.is_attached);
	if (!heap.main_arena.start && !process.is_attached && (heap.kind == HEAP_GLIBC || heap.kind == HEAP_UNKNOWN))
		process_give_up(
			"this C library's allocator keeps its state in an unknown form, which could hide leaks");
}

bool allocator_is_defined_in(const struct link_map *object)
{
	return symbols_entry(object, known_heaps[HEAP_TCMALLOC].identifying_symbol) ||
	       symbols_entry(object, known_heaps[HEAP_MIMALLOC].identifying_symbol);
}

const struct allocator_library *allocator_library_of(const struct link_map *object)
{
	for (const struct allocator_library *library = heap.libraries; library->object; library++)
		if (library->object == object)
			return library;
	return NULL;
}

const struct allocator_library *allocator_library_at(uintptr_t address)
{
	for (const struct allocator_library *library = heap.libraries; library->object; library++)
		if (range_holds(library->image, address))
			return library;
	return NULL;
}

void allocator_start(void)
{
	identify();
	heap.malloc = symbols_next("malloc").address;
	heap.free = symbols_next("free").address;
	heap.calloc = symbols_next("calloc").address;
	heap.realloc = symbols_next("realloc").address;
	heap.usable_size = symbols_next("malloc_usable_size").address;
	heap.memalign = symbols_next("memalign").address;
	for (enum heap_function function = 0; function < HEAP_FUNCTIONS; function++)
		if (heap_function_call(function) >= CALL_WITH_SIZE)
			heap.functions[function] = symbols_next(heap_function_names[function]).address;
	heap.clears = !fills_blocks();
	heap.caches_blocks = heap.kind == HEAP_GLIBC && heap_knows_every_size() && heap.clears &&
			     !mentions("GLIBC_TUNABLES", "malloc.tcache");
	heap.delays_frees =
		(heap.kind == HEAP_GLIBC || settings.allocator == ALLOCATOR_JEMALLOC) && heap_knows_every_size();
	if (heap.kind == HEAP_JEMALLOC) {
		heap.pads_blocks = settings.allocator == ALLOCATOR_JEMALLOC;
		heap.functions[FUNCTION_PVALLOC] = pvalloc_by_memalign;
		/* Some builds lack this one too. */
		if (!symbols_in(heap.object, "aligned_alloc").address)
			heap.functions[FUNCTION_ALIGNED_ALLOC] = heap.memalign;
		heap.functions[FUNCTION_MALLOCX] = symbols_in(heap.object, "mallocx").address;
		heap.rallocx = symbols_in(heap.object, "rallocx").address;
		heap.dallocx = symbols_in(heap.object, "dallocx").address;
		heap.mallctl = symbols_in(heap.object, "mallctl").address;
	} else if (settings.allocator == ALLOCATOR_JEMALLOC) {
		process_refuse(
			"leaktrace: LEAKTRACE_ALLOCATOR=jemalloc, but jemalloc is not loaded after leaktrace; "
			"use LD_PRELOAD=libleaktrace.so:libjemalloc.so.2, or leaktrace run --allocator jemalloc\n");
	}
}

bool heap_is_stock(void)
{
	static const char *const variables[] = {
		"MALLOC_ARENA_MAX",       "MALLOC_ARENA_TEST", "MALLOC_MMAP_MAX_",
		"MALLOC_MMAP_THRESHOLD_", "MALLOC_TOP_PAD_",   "MALLOC_TRIM_THRESHOLD_"
	};

	for (size_t i = 0; i < COUNT_OF(variables); i++)
		if (process_variable(process.environment, variables[i]))
			return false;
	return heap.kind == HEAP_GLIBC && heap_knows_every_size() && heap.clears &&
	       !mentions("GLIBC_TUNABLES", "glibc.malloc.");
}

const struct link_map *allocator_object(void)
{
	return heap.object;
}

struct range allocator_state_in_libc(void)
{
	return heap.main_arena;
}

const struct allocator_library *allocator_libraries(void)
{
	return heap.libraries;
}

bool allocator_may_forward(void)
{
	return heap.kind == HEAP_UNKNOWN;
}

bool allocator_is_fully_seen(void)
{
	return heap.kind <= HEAP_JEMALLOC && heap_knows_every_size();
}

/* jemalloc can be given the program's own mappings to allocate from. */
bool allocator_could_return(uintptr_t address, bool is_in_mapping)
{
	return heap.kind == HEAP_GLIBC ? address % 16 == 0 && !is_in_mapping : address % 8 == 0;
}

void allocator_note_bypass(void)
{
	heap.is_bypassed = true;
}

void allocator_note_slack_is_used(void)
{
	if (!LOAD_RELAXED(&heap.slack_is_used))
		STORE_RELAXED(&heap.slack_is_used, true);
}

void allocator_note_fill(bool fills)
{
	if (heap.kind == HEAP_GLIBC)
		heap.clears = !fills;
}

static uint64_t jemalloc_figure(const char *name)
{
	size_t value = 0, size = sizeof value;

	heap.mallctl(name, &value, &size, NULL, 0);
	return value;
}

void heap_add_statistics(struct trace_summary *summary)
{
	ASSERT_UNLOCKED();
	if (heap.kind == HEAP_JEMALLOC) {
		uint64_t epoch = 1; /* writing it refreshes the figures */

		heap.mallctl("epoch", NULL, NULL, &epoch, sizeof epoch);
		summary->allocator_in_use += jemalloc_figure("stats.allocated");
		summary->allocator_active += jemalloc_figure("stats.active");
		summary->allocator_resident += jemalloc_figure("stats.resident");
		summary->allocator_retained += jemalloc_figure("stats.retained");
	} else if (heap.kind == HEAP_GLIBC) {
		struct heap_figures figures = glibc_heap_figures();

		/*
		 * glibc does not say which pages are resident. What it holds is the nearest figure; the top could be
		 * trimmed.
		 */
		summary->allocator_in_use += figures.uordblks + figures.hblkhd;
		summary->allocator_resident += figures.arena + figures.hblkhd;
		summary->allocator_active += figures.arena + figures.hblkhd - figures.keepcost;
		summary->allocator_retained += figures.keepcost;
	}
}
