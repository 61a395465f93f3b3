#include "tool/live/arenas.h"

#include "tool/live/proc.h"

#include <unistd.h>

enum { BINS = 127, SIZE_FLAGS = 7, SMALL_CHUNK = 8 << 10, MOST_ARENAS = 4096, MOST_CHUNKS = 300000 };

/* How struct malloc_state ends. */
struct arena_end {
	uint64_t top, last_remainder;
	struct {
		uint64_t forward, backward;
	} bins[BINS];
	uint32_t bin_map[4];
	uint64_t next, next_free, attached_threads, system_memory, most_system_memory;
};

struct chunk {
	uint64_t previous_size, size, forward, backward;
};

struct walk {
	int memory;
	const struct areas *areas;
	uint64_t bytes, chunks;
};

static bool read_at(const struct walk *walk, uint64_t address, void *value, size_t size)
{
	return pread(walk->memory, value, size, (off_t)address) == (ssize_t)size;
}

static void count(struct walk *walk, uint64_t address, const struct chunk *chunk)
{
	const struct area *area = areas_find(walk->areas, address);
	uint64_t size = chunk->size & ~(uint64_t)SIZE_FLAGS;

	if (area && size <= area->end - address)
		walk->bytes +=
			size < SMALL_CHUNK ? size : areas_resident_in(walk->areas, area, address, address + size);
}

/* A list that changes meanwhile shows in a chunk that does not point back, and ends there. */
static void walk_bin(struct walk *walk, uint64_t head, uint64_t first)
{
	struct chunk chunk;

	for (uint64_t at = first, previous = head;
	     at != head && ++walk->chunks < MOST_CHUNKS && read_at(walk, at, &chunk, sizeof chunk) &&
	     chunk.backward == previous;
	     previous = at, at = chunk.forward)
		count(walk, at, &chunk);
}

/* Returns the next arena of the ring, or 0. */
static uint64_t walk_arena(struct walk *walk, uint64_t end)
{
	uint64_t bins = end - sizeof(struct arena_end) + offsetof(struct arena_end, bins);
	struct arena_end arena;
	struct chunk top;

	if (!read_at(walk, end - sizeof arena, &arena, sizeof arena))
		return 0;
	if (read_at(walk, arena.top, &top, sizeof top))
		count(walk, arena.top, &top);
	/* A bin's two pointers are taken for those of a chunk. */
	for (size_t i = 0; i < BINS; i++)
		walk_bin(walk, bins + i * sizeof *arena.bins - offsetof(struct chunk, forward), arena.bins[i].forward);
	return arena.next;
}

bool arenas_free_bytes(int pid, const struct live_heap *heap, const struct areas *areas, uint64_t *bytes)
{
	struct walk walk = { heap->arena_start ? proc_open(pid, "mem") : -1, areas };
	uint64_t arena = heap->arena_start;

	if (walk.memory < 0)
		return false;
	for (int i = 0; arena && i < MOST_ARENAS && (i == 0 || arena != heap->arena_start); i++)
		arena = walk_arena(&walk, arena + (heap->arena_end - heap->arena_start));
	close(walk.memory);
	*bytes = walk.bytes;
	return arena == heap->arena_start && walk.chunks < MOST_CHUNKS;
}
