#include "tool/explain/explainer.h"

#include "tool/base/table.h"
#include "tool/explain/history.h"

#include <string.h>

enum { MOST_RUNS = 6, BLOCKS_OF_LEAK = 4, LEAKS_PER_RUN = 256, SLOWDOWN = 10, GRACE_SECONDS = 30 };

struct lost_block {
	const struct context *site;
	struct block_name name;
};

/* One block whose history is known. */
struct answer {
	struct plan_entry entry;
	struct loss *loss;
};

/* One leak. */
struct question {
	GArray *names;   /* of struct block_name: the lost blocks of the latest run that had any */
	GArray *answers; /* of struct answer */
	unsigned asked, recurred;
	unsigned names_run;
};

struct explainer {
	GArray *lost_blocks;   /* of the first run */
	GHashTable *questions; /* by the leak's stack */
	GPtrArray *order;      /* the same, as the report lists them */
	unsigned run;
	bool has_learnt; /* in the present run */
};

static void clear_answer(void *answer)
{
	loss_free(((struct answer *)answer)->loss);
}

static void free_question(void *data)
{
	struct question *question = data;

	g_array_unref(question->names);
	g_array_unref(question->answers);
	g_free(question);
}

struct explainer *explainer_new(void)
{
	struct explainer explainer = { g_array_new(false, false, sizeof(struct lost_block)),
				       g_hash_table_new(NULL, NULL), g_ptr_array_new_with_free_func(free_question) };

	return g_memdup2(&explainer, sizeof explainer);
}

void explainer_free(struct explainer *explainer)
{
	g_array_unref(explainer->lost_blocks);
	g_hash_table_unref(explainer->questions);
	g_ptr_array_unref(explainer->order);
	g_free(explainer);
}

void explainer_observe(void *data, const struct trace_view *view)
{
	struct explainer *explainer = data;
	const struct trace_lost_block *record;

	for (size_t at = 0; (record = trace_next_record(view->trace, TRACE_LOST_BLOCK, sizeof *record, &at));) {
		struct lost_block block = { trace_view_context(view, record->site), record->name };

		g_array_append_val(explainer->lost_blocks, block);
	}
}

static struct question *question_of(struct explainer *explainer, struct model *model, const struct context *site)
{
	return g_hash_table_lookup(explainer->questions, contexts_stack(model->contexts, site));
}

static void take_names(struct explainer *explainer, struct model *model)
{
	for (unsigned i = 0; i < explainer->lost_blocks->len; i++) {
		const struct lost_block *block = &g_array_index(explainer->lost_blocks, struct lost_block, i);
		struct question *question = question_of(explainer, model, block->site);

		if (question && question->names_run != explainer->run) {
			question->names_run = explainer->run;
			question->recurred++;
			g_array_set_size(question->names, 0);
		}
		if (question && question->names->len < BLOCKS_OF_LEAK)
			g_array_append_val(question->names, block->name);
	}
	g_array_set_size(explainer->lost_blocks, 0);
}

/* An exact answer is worth more than two calls, and those more than nothing. */
static int worth(const struct loss *loss)
{
	return loss->way == LOSS_UNKNOWN ? 0 : loss->before ? 1 : 2;
}

static bool is_settled(const struct answer *answer)
{
	return !answer->entry.window.end && !answer->entry.activation;
}

/* The text from the holder on, which is the same however sure it is. */
static const char *gist(const struct loss *loss)
{
	const char *holder = strstr(loss->text, "held by");

	return holder ? holder : loss->text;
}

static bool is_alike(const struct loss *one, const struct loss *other)
{
	if (one->way != other->way || one->allocated != other->allocated || one->before != other->before)
		return false;
	/* The elements of one array are lost in one way. */
	return (one->allocated && one->stack == other->stack) || strcmp(gist(one), gist(other)) == 0;
}

/* A call's step log has shown a holder that lasted only a moment. A variable that had the pointer still outlives it. */
static void correct(struct question *question, unsigned index, struct loss *holder)
{
	struct answer *old = &g_array_index(question->answers, struct answer, index);
	struct loss *local = old->loss;

	old->entry = (struct plan_entry){ old->entry.name };
	if (local->expression) {
		g_ptr_array_add(local->notes, g_strconcat("for a while it was also ", gist(holder), NULL));
		return loss_free(holder);
	}
	old->loss = holder;
	for (unsigned i = question->answers->len; i--;)
		if (is_alike(g_array_index(question->answers, struct answer, i).loss, local))
			g_array_remove_index(question->answers, i);
	loss_free(local);
}

static void add_answer(struct explainer *explainer, struct question *question, struct answer answer,
		       bool has_new_holder)
{
	for (unsigned i = 0; i < question->answers->len; i++) {
		struct answer *old = &g_array_index(question->answers, struct answer, i);

		if (memcmp(&old->entry.name, &answer.entry.name, sizeof answer.entry.name) != 0)
			continue;
		if (has_new_holder && old->entry.activation &&
		    (answer.loss->way == LOSS_OVERWRITTEN || answer.loss->way == LOSS_HOLDER_FREED)) {
			explainer->has_learnt = true;
			return correct(question, i, answer.loss);
		}
		if (worth(answer.loss) * 2 + is_settled(&answer) <= worth(old->loss) * 2 + is_settled(old))
			return loss_free(answer.loss);
		loss_free(old->loss);
		*old = answer;
		explainer->has_learnt = true;
		return;
	}
	explainer->has_learnt |= worth(answer.loss) > 0;
	g_array_append_val(question->answers, answer);
}

static void observe_further_run(void *data, const struct trace_view *view)
{
	struct explainer *explainer = data;
	const struct trace_history *history;

	explainer_observe(explainer, view);
	for (size_t at = 0; (history = trace_next_record(view->trace, TRACE_HISTORY, sizeof *history, &at));) {
		struct question *question =
			question_of(explainer, view->model, trace_view_context(view, history->site));
		struct plan_entry entry = { history->name };

		if (history->fate == FATE_OVERWRITTEN)
			entry.window = history->window;
		if (!question)
			continue;
		struct loss *loss = history_explain(view, history);

		entry.activation = entry.window.end ? 0 : loss->activation;
		add_answer(explainer, question, (struct answer){ entry, loss }, history->step_log_found_holder);
	}
}

static bool is_first_of_its_way(const struct question *question, unsigned index)
{
	const struct answer *answers = &g_array_index(question->answers, struct answer, 0);

	for (unsigned i = 0; i < index; i++)
		if (is_alike(answers[i].loss, answers[index].loss))
			return false;
	return true;
}

static int best_worth(const struct question *question)
{
	int best = 0;

	for (unsigned i = 0; i < question->answers->len; i++)
		best = MAX(best, worth(g_array_index(question->answers, struct answer, i).loss));
	return best;
}

/* A block that is not lost again may have been named by a race: then any block of its context will do. */
static void plan_for(struct question *question, GArray *plan)
{
	for (unsigned i = 0; i < question->answers->len; i++) {
		const struct answer *answer = &g_array_index(question->answers, struct answer, i);

		if (!is_settled(answer) && is_first_of_its_way(question, i))
			g_array_append_val(plan, answer->entry);
	}
	for (unsigned i = 0; !best_worth(question) && i < question->names->len; i++) {
		struct plan_entry entry = { g_array_index(question->names, struct block_name, i) };

		g_array_append_val(plan, entry);
		entry.name.serial = ANY_SERIAL;
		if (question->asked)
			g_array_append_val(plan, entry);
	}
}

/* Those that have never been asked go first. */
static GArray *make_plan(struct explainer *explainer, bool *has_new)
{
	GArray *plan = g_array_new(false, false, sizeof(struct plan_entry));
	unsigned leaks = 0;

	g_autoptr(GPtrArray) chosen = g_ptr_array_new();

	for (unsigned asked = 0; asked <= MOST_RUNS; asked++)
		for (unsigned i = 0; i < explainer->order->len; i++)
			if (((struct question *)explainer->order->pdata[i])->asked == asked)
				g_ptr_array_add(chosen, explainer->order->pdata[i]);
	for (unsigned i = 0; i < chosen->len && leaks < LEAKS_PER_RUN; i++) {
		struct question *question = chosen->pdata[i];
		unsigned before = plan->len;

		plan_for(question, plan);
		leaks += plan->len > before;
		*has_new |= plan->len > before && question->asked < 2;
		question->asked += plan->len > before;
	}
	return plan;
}

static int by_blocks(const void *first, const void *second)
{
	const struct loss *left = *(void *const *)first, *right = *(void *const *)second;

	return table_descending(left->blocks, right->blocks);
}

/* The distinct ways, of those that are known best. */
static GPtrArray *take_losses(struct question *question, const char *otherwise)
{
	GPtrArray *losses = g_ptr_array_new_with_free_func((GDestroyNotify)loss_free);
	int best = best_worth(question);

	for (unsigned i = 0; i < question->answers->len; i++) {
		struct loss *loss = g_array_index(question->answers, struct answer, i).loss, *alike = NULL;

		for (unsigned other = 0; !alike && other < losses->len; other++)
			alike = is_alike(loss, losses->pdata[other]) ? losses->pdata[other] : NULL;
		if (alike)
			alike->blocks++;
		if (alike || worth(loss) < best)
			loss_free(loss);
		else
			g_ptr_array_add(losses, loss);
	}
	g_array_set_clear_func(question->answers, NULL);
	g_ptr_array_sort(losses, by_blocks);
	if (!losses->len)
		g_ptr_array_add(losses, history_unknown(otherwise));
	return losses;
}

static void publish(struct explainer *explainer, struct model *model, const char *obstacle)
{
	GHashTableIter each;
	void *stack, *value;

	for (g_hash_table_iter_init(&each, explainer->questions); g_hash_table_iter_next(&each, &stack, &value);) {
		struct question *question = value;
		const char *reason = obstacle              ? obstacle
				     : !question->asked    ? "there are too many leaks to follow them all"
				     : !question->recurred ? "it did not leak when the command ran again"
							   : "other blocks leaked each time that the command ran";

		g_hash_table_insert(model->losses, stack, take_losses(question, reason));
	}
}

static void ask(struct explainer *explainer, const struct report *report, bool are_accepted)
{
	for (unsigned i = 0; i < report->leaks->len; i++) {
		const struct leak *leak = report->leaks->pdata[i];

		if (leak->kind != LEAK_DEFINITE || leak_is_accepted(leak) != are_accepted ||
		    g_hash_table_contains(explainer->questions, leak->stack))
			continue;
		struct question *question = g_new0(struct question, 1);

		question->names = g_array_new(false, false, sizeof(struct block_name));
		question->answers = g_array_new(false, false, sizeof(struct answer));
		g_array_set_clear_func(question->answers, clear_answer);
		g_ptr_array_add(explainer->order, question);
		g_hash_table_insert(explainer->questions, (void *)leak->stack, question);
	}
}

static bool run_again(struct explainer *explainer, struct trial *trial, struct model *model, const GArray *plan,
		      int64_t limit, GError **error)
{
	struct trial_order order = { .purpose = PURPOSE_EXPLAIN,
				     .plan = plan->data,
				     .plan_size = plan->len * sizeof(struct plan_entry),
				     .run.time_limit = limit };
	struct trace_input input = model_observing_input(model);

	explainer->run++;
	explainer->has_learnt = false;
	model->observer = (struct trace_observer){ observe_further_run, explainer };
	if (!trial_start(trial, &order, error))
		return false;
	if (!trial_wait_for_any(&trial, 1))
		return true;
	bool is_read = trial_read_traces(trial, &input, error);

	take_names(explainer, model);
	return is_read;
}

bool explainer_run(struct explainer *explainer, const struct report *report, const struct trial_setup *setup,
		   GError **error)
{
	struct model *model = report->input.model;
	int64_t limit = SLOWDOWN * setup->first_duration + GRACE_SECONDS * G_TIME_SPAN_SECOND;
	int64_t deadline = g_get_monotonic_time() + limit;
	const char *obstacle = NULL;

	ask(explainer, report, false);
	if (report->options->detail == DETAIL_ALL)
		ask(explainer, report, true);
	take_names(explainer, model);
	struct trial *trial = explainer->order->len ? trial_new(setup, error) : NULL;
	bool goes_well = trial || !explainer->order->len;

	while (trial && goes_well && !obstacle && explainer->run < MOST_RUNS && g_get_monotonic_time() < deadline) {
		bool has_new = false;
		g_autoptr(GArray) plan = make_plan(explainer, &has_new);

		if (!plan->len || !(has_new || explainer->has_learnt))
			break;
		goes_well = run_again(explainer, trial, model, plan, limit, error);
		if (trial_is_running(trial))
			obstacle = "the search was interrupted";
		else if (trial_result(trial)->has_timed_out)
			obstacle = "the command took too long when it ran again";
	}
	g_clear_pointer(&trial, trial_free);
	publish(explainer, model, obstacle);
	return goes_well;
}
