#include "tool/render/ci/junit.h"

#include "tool/render/shared/describe.h"
#include "tool/render/shared/describe_injection.h"
#include "tool/render/shared/describe_losses.h"
#include "tool/render/shared/describe_resources.h"
#include "tool/render/shared/xml.h"

#include <string.h>

enum outcome { OUTCOME_FAILURE, OUTCOME_ERROR, OUTCOME_SKIPPED, OUTCOME_PASSED, OUTCOMES };

/* A finding may belong to thousands of tests, and a test to thousands of findings. */
enum { FINDINGS_OF_A_TEST = 5 };

/* What was found in one of the program's own test cases. */
struct program_test {
	const char *name;
	char *message; /* that of its gravest finding */
	GString *details;
	enum outcome outcome;
	unsigned findings;
};

struct suite {
	const struct report *report;
	GString *cases;
	GHashTable *names; /* how often each was used */
	GHashTable *tests_by_name;
	GPtrArray *tests; /* struct program_test */
	unsigned counts[OUTCOMES], total;
};

struct test_case {
	const char *type, *name, *message, *details;
	enum outcome outcome;
	const GArray *tests;               /* those of the finding, or NULL */
	const struct injection *injection; /* the same */
};

/* CI systems keep one result for each name, and follow it from run to run. */
static char *unique_name(struct suite *suite, const char *name)
{
	unsigned uses = GPOINTER_TO_UINT(g_hash_table_lookup(suite->names, name)) + 1;

	g_hash_table_insert(suite->names, g_strdup(name), GUINT_TO_POINTER(uses));
	return uses > 1 ? g_strdup_printf("%s (%u)", name, uses) : g_strdup(name);
}

static void free_program_test(void *data)
{
	struct program_test *test = data;

	g_free(test->message);
	g_string_free(test->details, true);
	g_free(test);
}

static void charge_test(struct suite *suite, const struct test_share *share, const struct test_case *finding)
{
	struct program_test *test = g_hash_table_lookup(suite->tests_by_name, share->name);

	if (!test) {
		test = g_new(struct program_test, 1);
		*test = (struct program_test){ share->name, NULL, g_string_new(NULL), OUTCOMES };
		g_hash_table_insert(suite->tests_by_name, (void *)share->name, test);
		g_ptr_array_add(suite->tests, test);
	}
	g_autofree char *message =
		finding->tests->len > 1
			? g_strdup_printf("%s; %s in this test", finding->message,
					  share->amount.bytes ? AMOUNT(share->amount) : NUMBER(share->amount.blocks))
			: g_strdup(finding->message);
	bool is_more_severe = finding->outcome < test->outcome;

	if (test->findings++ < FINDINGS_OF_A_TEST || is_more_severe)
		g_string_append_printf(test->details, "\n%s\n%s", message, finding->details);
	else if (test->findings == FINDINGS_OF_A_TEST + 1)
		g_string_append(test->details, "\nIts other findings have cases of their own.\n");
	if (is_more_severe) {
		g_free(test->message);
		test->message = g_steal_pointer(&message);
		test->outcome = finding->outcome;
	}
}

static void add_case(struct suite *suite, struct test_case test)
{
	static const char *const elements[] = { "failure", "error" };
	g_autofree char *failure = describe_injection_lines(suite->report, test.injection);
	g_autofree char *all_details = g_strconcat(test.details, failure, NULL);

	test.details = all_details;
	g_autofree char *unique = unique_name(suite, test.name);
	g_autofree char *name = xml_escape(unique);
	g_autofree char *message = xml_escape(test.message);
	g_autofree char *details = xml_escape(test.details);

	g_string_append_printf(suite->cases, "    <testcase classname=\"leaktrace.%s\" name=\"%s\" time=\"0\">\n",
			       test.type, name);
	if (test.outcome <= OUTCOME_ERROR)
		g_string_append_printf(suite->cases, "      <%s type=\"%s\" message=\"%s\">%s\n%s</%s>\n",
				       elements[test.outcome], test.type, message, message, details,
				       elements[test.outcome]);
	else
		g_string_append_printf(
			suite->cases, "%s      <system-out>%s\n%s</system-out>\n",
			test.outcome == OUTCOME_SKIPPED ? "      <skipped message=\"does not fail the gate\"/>\n" : "",
			message, details);
	g_string_append(suite->cases, "    </testcase>\n");
	suite->counts[test.outcome]++;
	suite->total++;
	for (unsigned i = 0; test.tests && i < test.tests->len; i++)
		charge_test(suite, &g_array_index(test.tests, struct test_share, i), &test);
}

static void add_error(struct suite *suite, const struct report *report, const struct error_finding *finding)
{
	const char *kind = error_kind_names[finding->first->record.kind];
	g_autofree char *name = g_strdup_printf("%s in %s", kind, finding->fingerprint->functions);
	g_autofree char *message = describe_error(finding);
	g_autofree char *stacks = describe_error_stacks(finding);

	add_case(suite, (struct test_case){ kind, name, message, stacks,
					    report_error_fails(report, finding) ? OUTCOME_FAILURE : OUTCOME_SKIPPED,
					    finding->tests, finding->first->injection });
}

static void add_leak(struct suite *suite, const struct report *report, const struct leak *leak)
{
	g_autofree char *name =
		g_strdup_printf("%s in %s", leak_kind_phrases[leak->kind], leak->fingerprint->functions);
	g_autofree char *message = describe_leak(leak);
	g_autofree char *stack = describe_leak_stacks(leak);

	add_case(suite, (struct test_case){ leak_kind_names[leak->kind], name, message, stack,
					    report_leak_fails(report, leak) ? OUTCOME_FAILURE : OUTCOME_SKIPPED,
					    leak->tests, leak->injection });
}

static void add_objects(struct suite *suite, const struct report *report, const struct object_finding *objects)
{
	g_autofree char *name =
		g_strdup_printf("%s objects in %s", objects->first->kind->name, objects->fingerprint->functions);
	g_autofree char *message = describe_objects(objects);
	g_autofree char *stack = describe_stack(objects->stack);

	add_case(suite, (struct test_case){ "objects", name, message, stack,
					    report->objects_fail ? OUTCOME_FAILURE : OUTCOME_SKIPPED });
}

static void add_resource(struct suite *suite, const struct report *report, const struct resource_finding *finding)
{
	const char *kind = resource_kind_names[finding->kind];
	g_autofree char *name = g_strdup_printf("%s in %s", kind, finding->fingerprint->functions);
	g_autofree char *message = describe_resource(finding);
	g_autofree char *stack = describe_stack(finding->stack);

	add_case(suite, (struct test_case){ kind, name, message, stack,
					    report_resource_fails(report, finding) ? OUTCOME_FAILURE : OUTCOME_SKIPPED,
					    finding->tests, finding->first->process->injection });
}

static void add_crash(struct suite *suite, const struct report *report, const struct crash_finding *crash)
{
	g_autofree char *name = g_strconcat(describe_crash_title(crash), " in ", crash->fingerprint->functions, NULL);
	g_autofree char *message = describe_crash(crash);
	g_autofree char *stack = describe_stack(crash->stack);

	add_case(suite, (struct test_case){ "crash", name, message, stack,
					    crash->fails                           ? OUTCOME_FAILURE
					    : report_crash_is_fatal(report, crash) ? OUTCOME_ERROR
										   : OUTCOME_SKIPPED,
					    crash->tests, crash->injection });
}

void render_junit(FILE *out, const void *data)
{
	static const enum outcome outcomes[VERDICTS] = { OUTCOME_PASSED, OUTCOME_FAILURE, OUTCOME_ERROR };
	const struct report *report = data;
	g_autoptr(GString) cases = g_string_new(NULL);
	g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) tests_by_name = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) tests = g_ptr_array_new_with_free_func(free_program_test);
	struct suite suite = { report, cases, names, tests_by_name, tests };

	for (unsigned i = 0; i < report->errors->len; i++)
		add_error(&suite, report, report->errors->pdata[i]);
	for (unsigned i = 0; i < report->leaks->len; i++)
		if (((struct leak *)report->leaks->pdata[i])->status != STATUS_LIBRARY_OWNED &&
		    !report_omits_leak(report, report->leaks->pdata[i]))
			add_leak(&suite, report, report->leaks->pdata[i]);
	for (unsigned i = 0; i < report->objects->len; i++)
		add_objects(&suite, report, report->objects->pdata[i]);
	for (unsigned i = 0; i < report->resources->len; i++)
		add_resource(&suite, report, report->resources->pdata[i]);
	for (unsigned i = 0; i < report->crashes->len; i++)
		add_crash(&suite, report, report->crashes->pdata[i]);
	for (unsigned i = 0; i < tests->len; i++) {
		const struct program_test *test = tests->pdata[i];
		/* A case's text starts with its message anyway. */
		g_autofree char *heading = g_strdup_printf("\n%s\n", test->message);
		size_t skipped = g_str_has_prefix(test->details->str, heading) ? strlen(heading) : 0;

		add_case(&suite, (struct test_case){ "test", test->name, test->message, test->details->str + skipped,
						     test->outcome });
	}
	if (report->verdict != VERDICT_FAIL || report->peak_fails || !suite.counts[OUTCOME_FAILURE])
		add_case(&suite,
			 (struct test_case){ "gate", "memory gate", report->reason, "", outcomes[report->verdict] });

	g_autofree char *counts =
		g_strdup_printf("name=\"leaktrace\" tests=\"%u\" failures=\"%u\" errors=\"%u\"", suite.total,
				suite.counts[OUTCOME_FAILURE], suite.counts[OUTCOME_ERROR]);

	fprintf(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n", counts);
	fprintf(out, "  <testsuite %s skipped=\"%u\" time=\"0\">\n%s  </testsuite>\n</testsuites>\n", counts,
		suite.counts[OUTCOME_SKIPPED], cases->str);
}
