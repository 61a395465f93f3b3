#include "runtime/engine/statistics.h"

#include "runtime/base/section.h"
#include "runtime/engine/drain.h"
#include "runtime/engine/entry.h"
#include "runtime/output/command.h"

enum { ATTEMPTS = 1000 };

/* False if the thread drained its ring meanwhile, so that events may have been counted twice or overwritten. */
static bool add_thread(struct thread *thread, struct trace_summary *summary)
{
	struct trace_summary share = { 0 };
	uint64_t tail = LOAD_ACQUIRE(&thread->ring.tail), head = LOAD_ACQUIRE(&thread->ring.head);

	counters_add_share(&thread->counters, &share);
	bool is_steady = share.allocated.blocks + share.freed.blocks == tail;

	counters_add_share(&thread->counters, summary);
	for (uint64_t position = tail; is_steady && position < smaller(head, tail + RING_EVENTS); position++) {
		struct event event = *ring_at(&thread->ring, position);
		struct trace_amount *total = event.kind == EVENT_FREE ? &summary->freed : &summary->allocated;

		total->blocks++;
		total->bytes += event.size;
	}
	/* As in a sequence lock: the events must have been read before the counters are read again. */
	atomic_thread_fence(memory_order_acquire);
	return is_steady && LOAD_RELAXED(&thread->counters.allocations) + LOAD_RELAXED(&thread->counters.frees) == tail;
}

static struct trace_summary summarise(void)
{
	struct trace_summary summary = { 0 };
	struct thread *self = ANNOTATIONS_ENTER();

	if (self) {
		drain_thread(self);
		section_leave();
	}
	counters_summarise(&summary);
	for (struct thread *thread = thread_first(); thread; thread = thread->next) {
		const struct trace_summary before = summary;

		for (int attempt = 1; !add_thread(thread, &summary) && attempt < ATTEMPTS; attempt++)
			summary = before;
	}
	return summary;
}

struct leaktrace_statistics statistics_read(void)
{
	struct trace_summary summary = summarise();
	struct trace_amount in = summary.allocated, out = summary.freed;
	/* Threads are read one after another, so a free may be seen without its allocation. */
	struct trace_amount live = { in.blocks - smaller(in.blocks, out.blocks),
				     in.bytes - smaller(in.bytes, out.bytes) };
	struct trace_amount peak = live.bytes > summary.peak.bytes ? live : summary.peak;

	return (struct leaktrace_statistics){ in.blocks,   out.blocks, in.bytes,    out.bytes,
					      live.blocks, live.bytes, peak.blocks, peak.bytes };
}

void statistics_print(void)
{
	struct leaktrace_statistics now = statistics_read();
	char buffer[320];
	struct text line = TEXT_OVER(buffer);

	text_format(&line, "leaktrace: heap: %lu allocations (%lu bytes), %lu frees (%lu bytes), ", now.allocations,
		    now.bytes_allocated, now.frees, now.bytes_freed);
	text_format(&line, "%lu bytes live in %lu blocks, peak %lu bytes in %lu blocks", now.live_bytes,
		    now.live_blocks, now.peak_bytes, now.peak_blocks);
	command_print(&line);
}
