#include "tool/inject/search.h"

#include "tool/base/message.h"
#include "tool/base/progress.h"
#include "tool/base/wording.h"
#include "tool/inject/excerpt.h"
#include "tool/inject/outcome.h"
#include "tool/inject/programs.h"

#include <string.h>

enum { SLOWDOWN = 5, GRACE_SECONDS = 2, MOST_ATTEMPTS = 3 };

/* The runs for one call. */
struct job {
	const struct call *call;
	const struct program *program; /* or NULL for the whole command */
	unsigned attempts;
	GPtrArray *candidates; /* of the last run */
	bool was_cut;
};

struct search {
	const struct search_options *options;
	const struct report *report;
	const struct trial_setup *setup;
	struct survey *survey;
	GArray *calls;
	GHashTable *programs;
	GPtrArray *trials;
	struct job *jobs; /* parallel to the trials */

	GHashTable *found;        /* causes */
	GHashTable *false_alarms; /* the stacks of what only a cut run had, such as a fixture's open file */
	GPtrArray *traces;
	struct trace_search counts;
	struct progress progress;
};

/* The same call goes to the same shard on every machine. */
static GArray *calls_to_try(const GArray *all, const struct search_options *options)
{
	GArray *calls = g_array_new(false, false, sizeof(struct call));

	for (unsigned i = 0; i < all->len && (!options->limit || calls->len < options->limit); i++)
		if ((g_array_index(all, struct call, i).key >> 1) % options->shards == options->shard - 1)
			g_array_append_val(calls, g_array_index(all, struct call, i));
	return calls;
}

static int64_t time_limit_for(const struct search *search, int64_t duration)
{
	int64_t crowding = (search->trials->len - 1) / g_get_num_processors() + 1;

	return search->options->timeout ? search->options->timeout
					: crowding * SLOWDOWN * duration + GRACE_SECONDS * G_TIME_SPAN_SECOND;
}

/* A run that was merely slow gets more time when it is repeated. */
static bool start(struct search *search, unsigned slot, GError **error)
{
	struct job *job = &search->jobs[slot];
	const struct program *program = job->program;
	int64_t limit = time_limit_for(search, program ? program->duration : search->setup->first_duration);
	struct trial_order order = { job->attempts ? PURPOSE_CHECK : PURPOSE_END_WITH_TEST,
				     { job->attempts && !search->options->timeout ? 2 * limit : limit, job->call->key,
				       program ? program->launch : NULL } };

	job->attempts++;
	return trial_start(search->trials->pdata[slot], &order, error);
}

static gboolean has_cause(const void *candidate, const void *cause)
{
	return strcmp(((const struct candidate *)candidate)->cause, cause) == 0;
}

static bool is_among(GPtrArray *candidates, const struct candidate *candidate)
{
	return candidates && g_ptr_array_find_with_equal_func(candidates, candidate->cause, has_cause, NULL);
}

/* Returns whether something is left that has been seen only once. */
static bool accept_repeats(struct search *search, const struct job *job, const struct outcome *outcome, bool is_cut)
{
	bool has_doubts = false;

	for (unsigned i = 0; i < outcome->candidates->len; i++) {
		const struct candidate *candidate = outcome->candidates->pdata[i];

		if (is_among(job->candidates, candidate)) {
			g_hash_table_add(search->found, g_strdup(candidate->cause));
			g_ptr_array_add(search->traces, g_byte_array_ref(candidate->trace));
		} else {
			has_doubts |= !is_cut || !g_hash_table_contains(search->false_alarms, candidate->stack);
		}
	}
	return has_doubts;
}

/* Returns whether a whole run had something that this one lacks. */
static bool note_missing(struct search *search, const struct job *job, const struct outcome *outcome)
{
	bool is_missing = false;

	for (unsigned i = 0; job->candidates && i < job->candidates->len; i++) {
		const struct candidate *candidate = job->candidates->pdata[i];

		if (g_hash_table_contains(search->found, candidate->cause))
			continue;
		if (job->was_cut && !outcome->is_cut_short && !outcome->has_timed_out)
			g_hash_table_add(search->false_alarms, (void *)candidate->stack);
		is_missing |= !job->was_cut;
	}
	return is_missing;
}

static void end_job(struct job *job)
{
	g_clear_pointer(&job->candidates, g_ptr_array_unref);
	*job = (struct job){ 0 };
}

/* A damaged trace is no error here: the program may have been killed as it wrote, or have overwritten the records. */
static bool examine(struct search *search, unsigned slot, GError **error)
{
	struct model *model = search->report->input.model;
	const struct trial *trial = search->trials->pdata[slot];
	const struct supervisor_result *result = trial_result(trial);
	struct job *job = &search->jobs[slot];

	/* Its files may be gone for now, while a run of the whole command makes them anew. */
	if (job->program && !result->has_injected) {
		job->program = NULL;
		job->attempts--;
		return start(search, slot, error);
	}
	struct trace_input input = model_observing_input(model);
	struct outcome outcome = { search->survey,
				   search->report->input.fingerprints,
				   search->found,
				   job->call,
				   result->has_timed_out && result->has_injected,
				   g_ptr_array_new_with_free_func(outcome_free_candidate) };

	model->observer = (struct trace_observer){ outcome_observe, &outcome };
	if (result->has_injected)
		trial_read_traces(trial, &input, NULL);
	outcome_conclude(&outcome, model);

	bool has_doubts = accept_repeats(search, job, &outcome, result->is_cut);
	bool is_missing = note_missing(search, job, &outcome);

	g_clear_pointer(&job->candidates, g_ptr_array_unref);
	job->candidates = outcome.candidates;
	job->was_cut = result->is_cut;
	if (!result->pid)
		return message_fail(error, "%s could not be run again", search->setup->program.path);
	if (has_doubts && job->attempts < MOST_ATTEMPTS)
		return start(search, slot, error);
	search->counts.tried++;
	search->counts.not_reached += !result->has_injected && job->attempts == 1;
	search->counts.gave_up +=
		outcome.gave_up || (result->has_injected && !outcome.has_timed_out && !outcome.is_checked);
	search->counts.timed_out += outcome.has_timed_out;
	search->counts.not_repeated += is_missing || has_doubts;
	progress_advance(&search->progress);
	end_job(job);
	return true;
}

static bool try_all(struct search *search, int64_t deadline, GError **error)
{
	struct trial **trials = (struct trial **)search->trials->pdata;

	for (unsigned next = 0;;) {
		unsigned running = 0, slot = 0;

		for (unsigned i = 0; i < search->trials->len; i++) {
			if (!search->jobs[i].call && next < search->calls->len &&
			    (!next || g_get_monotonic_time() < deadline)) {
				const struct call *call = &g_array_index(search->calls, struct call, next++);

				search->jobs[i] = (struct job){ call, programs_of_call(search->programs, call) };
				if (!start(search, i, error))
					return false;
			}
			running += search->jobs[i].call != NULL;
		}
		struct trial *ended = running ? trial_wait_for_any(trials, search->trials->len) : NULL;

		if (!ended) {
			search->counts.flags |= running ? SEARCH_INTERRUPTED : 0;
			return true;
		}
		g_ptr_array_find(search->trials, ended, &slot);
		if (!examine(search, slot, error))
			return false;
	}
}

static bool run_trials(struct search *search, GError **error)
{
	const struct search_options *options = search->options;
	struct model *model = search->report->input.model;

	while (search->trials->len < MIN(options->jobs, search->calls->len)) {
		struct trial *trial = trial_new(search->setup, error);

		if (!trial)
			return false;
		g_ptr_array_add(search->trials, trial);
	}
	if (!model->options->quiet)
		message_print("failing %s in turn, %u at a time", COUNT(search->calls->len, "call"),
			      search->trials->len);
	if (!programs_try(search->programs, model, (struct trial **)search->trials->pdata, search->trials->len,
			  time_limit_for(search, search->setup->first_duration))) {
		search->counts.flags |= SEARCH_INTERRUPTED;
		return true;
	}
	/* Trying the programs alone takes as long as the whole command. */
	int64_t deadline = options->budget ? g_get_monotonic_time() + options->budget : G_MAXINT64;

	search->progress = progress_start("failing calls", search->calls->len);
	search->progress.deadline = options->budget ? deadline : 0;

	bool goes_well = try_all(search, deadline, error);

	progress_end(&search->progress);
	return goes_well;
}

static GByteArray *trace_of_counts(const struct search *search)
{
	struct trace_process process = { .start_time = (uint64_t)g_get_real_time() * 1000 };
	struct excerpt *excerpt =
		excerpt_new(process, search->setup->program.path, "", search->report->input.command_line, NULL);

	excerpt_add(excerpt, TRACE_SEARCH, &search->counts, sizeof search->counts, NULL, NULL);
	return excerpt_finish(excerpt);
}

bool search_run(struct survey *survey, const struct search_options *options, const struct report *report,
		const struct trial_setup *setup, GPtrArray *traces, GError **error)
{
	struct model *model = report->input.model;

	survey_choose(survey, model, options->allocations, options->others);

	g_autoptr(GArray) calls = calls_to_try(survey->calls, options);
	/* The supervisors are forked with these in their memory. */
	g_autoptr(GHashTable) programs = programs_find(model, calls, setup->first_directory);
	g_autoptr(GPtrArray) trials = g_ptr_array_new_with_free_func((GDestroyNotify)trial_free);
	g_autoptr(GHashTable) found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) false_alarms = g_hash_table_new(NULL, NULL);
	struct search search = {
		options,
		report,
		setup,
		survey,
		calls,
		programs,
		trials,
		g_new0(struct job, options->jobs),
		found,
		false_alarms,
		traces,
		{ survey->calls->len, .flags = options->allocations && options->others ? 0 : SEARCH_OF_SOME_CALLS }
	};
	bool goes_well = !calls->len || run_trials(&search, error);

	search.counts.flags |= goes_well ? 0 : SEARCH_INTERRUPTED;
	for (unsigned i = 0; i < options->jobs; i++)
		end_job(&search.jobs[i]);
	g_free(search.jobs);
	model->observer = (struct trace_observer){ 0 };
	g_ptr_array_add(traces, trace_of_counts(&search));
	return goes_well;
}
