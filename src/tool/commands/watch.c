/* `leaktrace watch`: what grows steadily in a running process, or in a series of its snapshots. */
#include "tool/commands/commands.h"

#include "tool/base/message.h"
#include "tool/commands/answers.h"
#include "tool/commands/intervals.h"
#include "tool/commands/measures.h"
#include "tool/live/look.h"
#include "tool/live/proc.h"
#include "tool/render/html/growth.h"
#include "tool/render/json/memory.h"
#include "tool/render/shared/describe_memory.h"
#include "tool/render/text/memory.h"

#include <unistd.h>

enum { READINGS_IN_SHORT_WATCH = 20, SECONDS_FOR_PINS = 30, NAMED_CHILDREN = 8 };

const struct flag watch_flags[] = {
	{ "interval", "SECONDS", "The time between readings (default 1, or a twentieth of a shorter --duration)." },
	{ "duration", "SECONDS",
	  "How long to watch, such as 90, 10m or 2h (default: until Ctrl-C, or the process ends)." },
	{ "max-growth", "SIZE|PERCENT%",
	  "Fail if all that grows steadily grew by more; a percentage is of the resident set." },
	{ "max-resources", "COUNT", "Fail if threads and descriptors grew steadily by more than so many." },
	{ "no-stop", NULL, "Do not stop the process at the end to find the blocks that pin free memory." },
	{ "limit", "COUNT", "How many contexts to list (default 10; all with --detail all, and in JSON)." },
	{ "json", NULL, "Print the answer as JSON." },
	{ NULL },
};

struct settings {
	double interval, duration; /* the latter is 0 if it is not limited */
	struct budget bytes, resources;
	struct usage_style style;
	unsigned json_limit;
};

struct watch {
	struct watch_answer answer; /* first, for the writers */
	struct settings settings;
	struct model *model;
	struct series *series;
	const char *early_end; /* why the watch was shorter than --duration, or NULL */
};

static bool parse_resources(const struct invocation *invocation, struct budget *budget, GError **error)
{
	const char *text = invocation_flag(invocation, "max-resources");
	guint64 count = 0;

	if (text && !g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT, &count, NULL))
		return message_fail(error, "--max-resources: '%.40s' is not a whole number from 0 to %d", text,
				    G_MAXINT);
	*budget = (struct budget){ text != NULL, .amount = count };
	return true;
}

static bool parse_settings(const struct invocation *invocation, struct settings *settings, GError **error)
{
	if (!intervals_parse(invocation, "duration", &settings->duration, error))
		return false;
	settings->interval = settings->duration ? CLAMP(settings->duration / READINGS_IN_SHORT_WATCH, 0.01, 1) : 1;
	if (!intervals_parse(invocation, "interval", &settings->interval, error) ||
	    !answers_parse_budget(invocation, &settings->bytes, error) ||
	    !parse_resources(invocation, &settings->resources, error) ||
	    !measures_parse_style(invocation, &settings->style, error))
		return false;
	settings->json_limit = invocation_flag(invocation, "limit") ? settings->style.limit : G_MAXUINT;
	return !settings->duration || settings->duration * 1.001 >= (STEADY_LEAST_READINGS - 1) * settings->interval ||
	       message_fail(error,
			    "it takes %d readings to tell steady growth, so --duration must be at least %d intervals",
			    STEADY_LEAST_READINGS, STEADY_LEAST_READINGS - 1);
}

static bool load(struct watch *watch, const GByteArray *trace, const char *name, GError **error)
{
	struct trace_input input = model_input(watch->model, NULL);

	model_clear(watch->model);
	return trace_input_bytes(&input, trace, name, error);
}

static void show_progress(struct watch *watch)
{
	struct forecast forecast = forecast_make(watch->series);
	g_autofree char *summary = describe_forecast(&forecast);

	fprintf(stderr, "\r%s; Ctrl-C ends the watch\033[K",
		forecast.readings < STEADY_LEAST_READINGS ? "watching" : summary);
	forecast_clear(&forecast);
}

/* The kernel takes a dying process's memory before it releases the profile's lock. */
static bool is_running(const struct target *target)
{
	g_autofree char *status = proc_read(proc_running_thread(target->pid), "status");

	return target_is_alive(target) && proc_number(status, "VmRSS:", 0);
}

/* A process that is ending has freed or unmapped who knows what, so that reading does not count. */
static bool take_reading(struct watch *watch, const struct target *target, double time, GError **error)
{
	g_autoptr(GByteArray) trace = look_take(target, (struct look_settings){ watch->model->options }, error);

	if (trace && watch->model->processes->len && !is_running(target)) {
		watch->early_end = "the process ended";
		return false;
	}
	if (!trace || !load(watch, trace, target->path, error))
		return false;
	series_add(watch->series, watch->model, time, true);
	return true;
}

static bool follow(struct watch *watch, const struct target *target, GError **error)
{
	const struct settings *settings = &watch->settings;
	bool shows_progress = isatty(STDERR_FILENO) && !watch->model->options->quiet;
	gint64 start = g_get_monotonic_time();

	intervals_catch_signals();
	for (double time = 0, due = 0; take_reading(watch, target, time, error);) {
		if (settings->duration && due >= settings->duration)
			break;
		if (shows_progress)
			show_progress(watch);
		due = MAX(due + settings->interval, time + settings->interval / 2);
		due = settings->duration && due > settings->duration - settings->interval / 2 ? settings->duration
											      : due;
		intervals_wait(start + (gint64)(due * G_USEC_PER_SEC), -1);
		if (intervals_are_over()) {
			watch->early_end = "it was interrupted";
			break;
		}
		time = (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
	}
	if (shows_progress)
		fputs("\r\033[K", stderr);
	return !*error;
}

/* The readings stand if this fails. */
static void find_pins(struct watch *watch, const struct target *target)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GByteArray) trace =
		look_take(target, (struct look_settings){ watch->model->options, true, SECONDS_FOR_PINS }, &error);

	if (!trace || !load(watch, trace, target->path, &error))
		message_print("note: the blocks that pin the free memory are not known: %s", error->message);
}

/* A server's first process often only starts the workers, and they are what grows. */
static void mention_children(const struct target *target)
{
	g_autofree char *name = g_strdup_printf("task/%d/children", target->pid);
	g_autofree char *children = proc_read(target->pid, name);
	g_auto(GStrv) ids = g_strsplit(children ? g_strstrip(children) : "", " ", NAMED_CHILDREN + 1);

	if (!*ids)
		return;
	if (g_strv_length(ids) > NAMED_CHILDREN) {
		g_free(ids[NAMED_CHILDREN]);
		ids[NAMED_CHILDREN] = g_strdup("...");
	}
	g_autofree char *list = g_strjoinv(", ", ids);

	message_print("note: this watch leaves out the children of %s (%s); watch each by its own id", target->name,
		      list);
}

static bool watch_process(struct watch *watch, const struct invocation *invocation, GError **error)
{
	struct target *target = target_open(invocation->operands[0], error);

	if (target && !invocation->options.quiet)
		mention_children(target);
	bool watched = target && follow(watch, target, error);

	if (watched && memory_has_much_free(&watch->model->profile->memory->figures) &&
	    !invocation_flag(invocation, "no-stop") && target_is_alive(target) && !target_has_unread_filter(target))
		find_pins(watch, target);
	g_clear_pointer(&target, target_free);
	return watched;
}

struct snapshots {
	struct watch *watch;
	struct trace_process latest;
	GByteArray *bytes; /* the latest's */
	bool are_mixed;
};

/* At its exit a process has torn down what it had, so that trace is no reading. */
static void visit_snapshot(void *data, const struct trace *trace)
{
	struct snapshots *snapshots = data;
	struct model *model = snapshots->watch->model;

	if (trace->process.ending < ENDING_RUNNING)
		return;
	snapshots->are_mixed |= snapshots->bytes && (trace->process.pid != snapshots->latest.pid ||
						     trace->process.image != snapshots->latest.image);
	model_clear(model);
	model_add_trace(model, trace);
	series_add(snapshots->watch->series, model, (double)trace->process.duration / 1e9, false);
	if (snapshots->bytes && trace->process.duration < snapshots->latest.duration)
		return;
	g_clear_pointer(&snapshots->bytes, g_byte_array_unref);
	snapshots->bytes = g_byte_array_ref(trace->bytes);
	snapshots->latest = trace->process;
}

static bool watch_snapshots(struct watch *watch, const struct invocation *invocation, GError **error)
{
	struct snapshots snapshots = { watch };
	struct trace_input input = { watch->model->options, NULL, visit_snapshot, &snapshots };
	bool loaded =
		!watch->settings.duration || message_fail(error, "--duration is for a process, not for snapshots");

	for (unsigned i = 0; loaded && i < invocation->operand_count; i++) {
		const char *operand = invocation->operands[i];

		if (target_is_process_id(operand) && access(operand, F_OK) != 0)
			loaded = message_fail(error,
					      "watch takes one process id, or snapshots of one process; run a watch "
					      "for each process");
		else
			loaded = trace_input_path(&input, operand, error);
	}
	if (loaded && (!snapshots.bytes || snapshots.are_mixed))
		loaded = message_fail(error,
				      "watch takes one process id, or snapshots of one process; these traces are %s",
				      snapshots.bytes ? "of several" : "no snapshots");
	loaded = loaded && load(watch, snapshots.bytes, "the last snapshot", error);
	g_clear_pointer(&snapshots.bytes, g_byte_array_unref);
	return loaded;
}

/* Growth beyond a budget fails however the watch ended, but only a whole one passes. */
static enum verdict judge(const struct watch *watch, const struct forecast *forecast, GString *reason)
{
	const struct settings *settings = &watch->settings;
	int64_t resident = (int64_t)memory_resident((const void *)forecast->figures->data);

	if (forecast->readings < STEADY_LEAST_READINGS) {
		g_string_printf(reason, "too few readings%s%s", watch->early_end ? ", since " : "",
				watch->early_end ? watch->early_end : "");
		return VERDICT_UNCHECKED;
	}
	bool passes = answers_are_within(&settings->bytes, resident, forecast->bytes, "byte", reason);

	passes &= answers_are_within(&settings->resources, 0, forecast->resources, "resource", reason);
	if (!passes || !reason->len)
		return passes ? VERDICT_PASS : VERDICT_FAIL;
	if (watch->early_end && settings->duration)
		g_string_append_printf(reason, ", but %s before the end of --duration", watch->early_end);
	else if (settings->bytes.is_set && !watch->model->profile->memory->is_known)
		g_string_append(reason, ", but the resident set could not be read");
	else
		return VERDICT_PASS;
	return VERDICT_UNCHECKED;
}

static void write_json(FILE *out, const void *data)
{
	const struct watch *watch = data;
	const struct budget_verdict *budget = &watch->answer.budget;
	json_t *document = json_memory_forecast(watch->model, watch->answer.forecast, watch->settings.json_limit);

	SET(document, "verdict",
	    *budget->reason ? json_values_take_text(g_ascii_strdown(verdict_titles[budget->verdict], -1))
			    : json_null());
	SET(document, "reason", json_values_text(*budget->reason ? budget->reason : NULL));
	json_values_write(out, document);
}

static void write_text(FILE *out, const void *data)
{
	const struct watch *watch = data;
	struct page page = out == stdout ? page_for_standard_output() : (struct page){ .out = out };

	text_memory_print_forecast(&page, watch->model, watch->answer.forecast, watch->settings.style);
}

static void print_notes(const struct watch *watch)
{
	const struct forecast *forecast = watch->answer.forecast;

	measures_print_notices(watch->model);
	for (unsigned i = 0; i < watch->model->notices->len; i++)
		message_print("note: %s", (char *)watch->model->notices->pdata[i]);
	if (forecast->resources && watch->settings.bytes.is_set && !watch->settings.resources.is_set)
		message_print("note: --max-growth counts bytes; --max-resources also gates threads and descriptors");
	if (*watch->answer.budget.reason)
		message_print("%s: %s", verdict_titles[watch->answer.budget.verdict], watch->answer.budget.reason);
}

static int conclude(struct watch *watch, const struct invocation *invocation, GError **error)
{
	static const struct answer_writers writers = { render_html_watch, write_json, write_text };
	struct forecast forecast = forecast_make(watch->series);
	g_autoptr(GString) reason = g_string_new(NULL);
	enum verdict verdict = judge(watch, &forecast, reason);
	bool is_silent = invocation->options.quiet && verdict == VERDICT_PASS;

	watch->answer = (struct watch_answer){ watch->model, &forecast, { verdict, reason->str } };
	if (invocation_flag(invocation, "json"))
		write_json(stdout, watch);
	else if (!is_silent)
		write_text(stdout, watch);
	answers_write(invocation, &writers, watch, watch->model->processes->pdata[0], error);
	if (!is_silent)
		print_notes(watch);
	forecast_clear(&forecast);
	watch->answer = (struct watch_answer){ 0 };
	return verdict == VERDICT_UNCHECKED ? STATUS_UNCHECKED
	       : verdict == VERDICT_FAIL    ? (int)invocation->options.exit_code
					    : 0;
}

int command_watch(const struct invocation *invocation)
{
	g_autoptr(GError) error = NULL;
	g_autofree struct options *options = g_memdup2(&invocation->options, sizeof *options);
	const char *first = invocation->operands[0];
	bool is_process = invocation->operand_count == 1 && target_is_process_id(first);
	int status = 0;

	/* The user has named the process. */
	options->only = options->skip = NULL;

	struct watch watch = { .model = model_new(options), .series = series_new() };

	if (parse_settings(invocation, &watch.settings, &error) &&
	    answers_write(invocation, NULL, NULL, NULL, &error) &&
	    (is_process ? watch_process : watch_snapshots)(&watch, invocation, &error))
		status = conclude(&watch, invocation, &error);
	series_free(watch.series);
	model_free(watch.model);
	return error ? message_refuse(error) : status;
}
