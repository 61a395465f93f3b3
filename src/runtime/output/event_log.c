#include "runtime/output/event_log.h"

#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/os/system.h"
#include "runtime/output/columns.h"
#include "runtime/output/event_file.h"
#include "runtime/output/file_limits.h"
#include "runtime/output/trace_writer.h"
#include "runtime/record/annotations.h"
#include "runtime/record/labels.h"
#include "runtime/record/scope.h"

#include <fcntl.h>
#include <string.h>

enum { PATH_LIMIT = 1024, ROW_LIMIT = 4096, FIRST_BUFFER = 256 << 10, BUFFER_LIMIT = 256 << 20 };

/* How often a thread looks at its name and the process's size, and writes out its rows. */
enum { SAMPLE_INTERVAL = 10 * MILLISECOND, FLUSH_INTERVAL = SECOND };

struct rows {
	/* Only the owner adds rows, and publishes them with a release of `used`. The rest changes under the lock. */
	char *buffer;
	size_t capacity, written;
	_Atomic size_t used;

	/* The owner's alone: columns that rarely change, ready to be copied, and what they were made from. */
	uint64_t sampled_at, flushed_at, renamings, owners;
	const struct scope *scope;
	struct column time, heap_peak;
	size_t middle_length, end_length;
	char middle[EVENT_TEXT_SIZE(PATH_LIMIT) + EVENT_TEXT_SIZE(16) + COLUMN_SLACK]; /* scope and thread */
	char end[128];                                                                 /* from resident on */
};

/* These two are set while there is one thread. */
bool event_log_is_on;
static struct column event_columns[LOG_EVENTS];

/* Counts the calls that name a thread. Relaxed: the name itself is read from the kernel. */
static _Atomic uint64_t renamings;

static char *put_text(char *at, const char *text)
{
	return COLUMNS_LITERAL(event_format_text(at, text), "");
}

static void add_path(struct text *path, const struct scope *scope)
{
	const struct scope *chain[SCOPE_DEPTH_LIMIT];
	size_t depth = 0;

	for (; scope; scope = scope->parent)
		chain[depth++] = scope;
	while (depth--) {
		text_add_bytes(path, chain[depth]->name->text, chain[depth]->name->length);
		text_add(path, depth ? "/" : "");
	}
}

/* For a text that may have been cut, by the limit here or by the kernel. */
static char *put_cut_text(char *at, char *text)
{
	text[names_whole_length(text, strlen(text))] = '\0';
	return put_text(at, text);
}

static NOINLINE void prepare_middle(const struct thread *self, struct rows *rows)
{
	char buffer[PATH_LIMIT], name[sizeof self->facts.name];
	struct text path = TEXT_OVER(buffer);

	rows->scope = self->annotations->scope;
	add_path(&path, rows->scope);
	memcpy(name, self->facts.name, sizeof name);
	rows->middle_length = (size_t)(put_cut_text(put_cut_text(rows->middle, buffer), name) - rows->middle);
}

/* The first two numbers of /proc/self/statm are the mapped and the resident pages. Both stay 0 if it is unreadable. */
static void read_process_size(uint64_t pages[2])
{
	char line[128] = "";
	int descriptor = system_open("/proc/self/statm", O_RDONLY, 0);
	const char *at = line;

	if (descriptor < 0)
		return;
	SYSCALL(SYS_read, descriptor, line, sizeof line - 1);
	system_close(descriptor);
	for (size_t i = 0; i < 2 && *at; i++, at++)
		for (; *at >= '0' && *at <= '9'; at++)
			pages[i] = 10 * pages[i] + (uint64_t)(*at - '0');
}

/* Hold the lock. Returns whether the rows are dealt with. */
static bool write_out(struct rows *rows, bool is_last_chance)
{
	size_t used = LOAD_ACQUIRE(&rows->used);

	if (used > rows->written &&
	    event_file_append(rows->buffer + rows->written, used - rows->written, is_last_chance) == FILE_BUSY)
		return false;
	rows->written = used;
	return true;
}

/* While the program has used up its descriptors, rows pile up in memory. */
static NOINLINE bool make_room(struct rows *rows, uint64_t now)
{
	lock_acquire();
	if (write_out(rows, rows->capacity >= BUFFER_LIMIT))
		rows->used = rows->written = 0;
	if (rows->used + ROW_LIMIT > rows->capacity) {
		size_t capacity = larger(2 * rows->capacity, FIRST_BUFFER);
		char *buffer = memory_remap(rows->buffer, rows->capacity, capacity);

		rows->buffer = buffer ? buffer : rows->buffer;
		rows->capacity = buffer ? capacity : rows->capacity;
	}
	lock_release();
	rows->flushed_at = now;
	return rows->used + ROW_LIMIT <= rows->capacity;
}

static NOINLINE void take_sample(struct thread *self, struct rows *rows, uint64_t now)
{
	uint64_t pages[2] = { 0 };
	struct text end = text_over(rows->end, sizeof rows->end - COLUMN_SLACK);

	rows->sampled_at = now;
	rows->renamings = renamings;
	rows->owners = self->facts.owners;
	if (self == local.thread)
		thread_read_name(self);
	prepare_middle(self, rows);
	read_process_size(pages);
	text_format(&end, "%lu,%lu,%d,%d\r\n", pages[1] * system_page_size, pages[0] * system_page_size, process.pid,
		    self->facts.tid);
	rows->end_length = end.length;
	if (now - rows->flushed_at > FLUSH_INTERVAL)
		make_room(rows, now);
}

/* NULL if there is no memory. */
ALWAYS_INLINE struct rows *ready_rows(struct thread *self, uint64_t now)
{
	struct annotations *annotations = likely(self->annotations) ? self->annotations : annotations_of(self);

	if (unlikely(!annotations || (!annotations->rows && !(annotations->rows = memory_keep(sizeof(struct rows))))))
		return NULL;
	struct rows *rows = annotations->rows;

	if (unlikely(now - rows->sampled_at > SAMPLE_INTERVAL || rows->renamings != LOAD_RELAXED(&renamings) ||
		     rows->owners != self->facts.owners))
		take_sample(self, rows, now);
	if (unlikely(rows->scope != annotations->scope))
		prepare_middle(self, rows);
	return likely(LOAD_RELAXED(&rows->used) + ROW_LIMIT <= rows->capacity) || make_room(rows, now) ? rows : NULL;
}

void event_log_add(struct thread *self, const struct log_row *row)
{
	uint64_t now = process_age();
	struct rows *rows = ready_rows(self, now);

	if (!rows)
		return;
	const struct name *tag = row->tag ? row->tag : self->annotations->tag;
	char *at = columns_growing_number(rows->buffer + LOAD_RELAXED(&rows->used), &rows->time, now);

	at = columns_copy(at, event_columns[row->event].text, event_columns[row->event].length);
	at = row->type ? put_text(at, row->type) : COLUMNS_LITERAL(at, EVENT_TYPE_HEAP);
	at = columns_copy(at, rows->middle, rows->middle_length);
	at = tag ? put_text(at, tag->text) : COLUMNS_LITERAL(at, "");
	at = columns_number(at, row->bytes);
	at = columns_flag(at, row->is_pooled);
	at = columns_flag(at, labels_of(row->context)->ignored);
	at = columns_hexadecimal(at, row->id);
	at = columns_number(at, row->context);
	at = row->pool_peak ? columns_number(columns_number(at, row->pool_live), row->pool_peak)
			    : COLUMNS_LITERAL(at, ",");
	at = columns_number(at, counters_live_bytes());
	at = columns_repeated_number(at, &rows->heap_peak, counters_peak_bytes());
	at = columns_copy(at, rows->end, rows->end_length);
	STORE_RELEASE(&rows->used, (size_t)(at - rows->buffer));
}

void event_log_add_batch(struct thread *thread, struct range batch)
{
	for (uint64_t position = batch.start; position != batch.end; position++) {
		const struct event *event = ring_at(&thread->ring, position);

		event_log_add(thread, &(struct log_row){ .event = event->kind == EVENT_FREE ? LOG_FREE : LOG_ALLOCATE,
							 .bytes = event->size,
							 .id = event->address,
							 .context = event->site });
	}
}

static bool write_out_all(bool is_last_chance)
{
	bool is_done = true;

	lock_acquire();
	for (const struct thread *thread = thread_first(); thread; thread = thread->next)
		if (thread->annotations && thread->annotations->rows)
			is_done &= write_out(thread->annotations->rows, is_last_chance);
	lock_release();
	return is_done;
}

void event_log_before_exec(void)
{
	if (!event_log_is_on || !process_is_current() || !SECTION_ENTER())
		return;
	write_out_all(true);
	section_leave();
}

void event_log_conclude(const struct findings *findings)
{
	/* While no descriptor is free, the rows of a program that goes on can wait. */
	if (!event_log_is_on || write_out_all(false) || findings->ending == ENDING_RUNNING)
		return;
	file_limits_lift();
	write_out_all(true);
}

void event_log_select_stacks(void)
{
	for (context_id id = tree_first_own; event_log_is_on && id < tree_end(); id++)
		if (tree_node(id)->frame >= FUNCTION_FRAMES && tree_node(id)->frame < FIRST_CODE_FRAME)
			trace_writer_select_stack(id);
}

void event_log_start(void)
{
	if (!settings.events)
		return;
	event_file_claim(!process.run_directory);
	for (size_t i = 0; i < LOG_EVENTS; i++)
		event_columns[i].length =
			(size_t)(put_text(event_columns[i].text, log_event_names[i]) - event_columns[i].text);
	event_log_is_on = true;
}

void event_log_restart_in_child(void)
{
	struct annotations *annotations = thread_annotations_before_fork();

	if (event_log_is_on)
		event_file_claim(false);
	if (annotations && annotations->rows)
		annotations->rows->used = annotations->rows->written = annotations->rows->sampled_at =
			annotations->rows->flushed_at = annotations->rows->owners = 0;
}

void event_log_note_renaming(void)
{
	renamings++;
}
