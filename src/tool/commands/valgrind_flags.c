#include "tool/commands/valgrind_flags.h"

#include "tool/base/message.h"
#include "tool/base/socket.h"
#include "tool/commands/valgrind_defaults.h"
#include "tool/gate/report.h"

#include <fcntl.h>
#include <string.h>

struct valgrind_flag;

typedef bool flag_handler(struct valgrind_flags *flags, const struct valgrind_flag *flag, const char *value,
			  GError **error);

struct valgrind_flag {
	const char *name;
	flag_handler *handler; /* NULL if it has no effect */
	const char *choices;   /* between bars, or NULL for any value */
	const char *text;      /* the option that it sets, or the check that leaktrace does not make */
	size_t offset;         /* of the field that remembers it */
};

static bool is(const char *value, const char *word)
{
	return value && g_ascii_strcasecmp(value, word) == 0;
}

static bool remember(struct valgrind_flags *flags, const struct valgrind_flag *flag, const char *value,
		     GError **error G_GNUC_UNUSED)
{
	G_STRUCT_MEMBER(const char *, flags, flag->offset) = value;
	return true;
}

static bool set_option(struct valgrind_flags *flags, const struct valgrind_flag *flag, const char *value,
		       GError **error)
{
	return invocation_set(flags->invocation, options_named(flag->text), value, flag->name, error);
}

static bool set_switch(struct valgrind_flags *flags, const struct valgrind_flag *flag, const char *value,
		       GError **error)
{
	return set_option(flags, flag, is(value, "no") ? "off" : "on", error);
}

static bool give_notice(struct valgrind_flags *flags G_GNUC_UNUSED, const struct valgrind_flag *flag, const char *value,
			GError **error G_GNUC_UNUSED)
{
	if (!is(value, "no") && !is(value, "none"))
		message_print("note: --%s has no effect: leaktrace %s", flag->name, flag->text);
	return true;
}

static bool check_tool(struct valgrind_flags *flags G_GNUC_UNUSED, const struct valgrind_flag *flag, const char *value,
		       GError **error)
{
	return is(value, "memcheck") ||
	       message_fail(error, "--%s=%.40s: leaktrace stands in for memcheck only; keep Valgrind for this",
			    flag->name, value);
}

static bool set_children(struct valgrind_flags *flags, const struct valgrind_flag *flag G_GNUC_UNUSED,
			 const char *value, GError **error G_GNUC_UNUSED)
{
	flags->invocation->valgrind.no_children = is(value, "no");
	return true;
}

static bool set_listing(struct valgrind_flags *flags, const struct valgrind_flag *flag G_GNUC_UNUSED, const char *value,
			GError **error G_GNUC_UNUSED)
{
	static const char *const words[] = { [LISTING_NOT_ASKED] = "no",
					     [LISTING_BAD_CLOSES] = "bad",
					     [LISTING_FINDINGS] = "yes",
					     [LISTING_ALL] = "all" };

	for (unsigned listing = 0; listing < G_N_ELEMENTS(words); listing++)
		if (is(value, words[listing]))
			flags->invocation->valgrind.listing = listing;
	return true;
}

static bool skip_children(struct valgrind_flags *flags, const struct valgrind_flag *flag, const char *value,
			  GError **error)
{
	flags->invocation->valgrind.skips_children = true;
	return set_option(flags, flag, value, error);
}

static bool set_descriptor(struct valgrind_flags *flags, const struct valgrind_flag *flag, const char *value,
			   GError **error)
{
	guint64 descriptor = 0;

	/* That is how Valgrind is told to keep no log. */
	if (g_str_equal(value, "-1"))
		descriptor = (guint64)open("/dev/null", O_WRONLY | O_CLOEXEC);
	else if (!g_ascii_string_to_unsigned(value, 10, 1, G_MAXINT, &descriptor, NULL))
		return message_fail(error, "--%s: '%.40s' is not a file descriptor", flag->name, value);
	G_STRUCT_MEMBER(int, &flags->invocation->valgrind, flag->offset) = (int)descriptor;
	flags->invocation->valgrind.given |= g_str_equal(flag->name, "log-fd");
	return true;
}

static bool set_if_no(struct valgrind_flags *flags, const struct valgrind_flag *flag, const char *value,
		      GError **error G_GNUC_UNUSED)
{
	G_STRUCT_MEMBER(bool, &flags->invocation->valgrind, flag->offset) = is(value, "no");
	return true;
}

static bool set_comment(struct valgrind_flags *flags, const struct valgrind_flag *flag G_GNUC_UNUSED, const char *value,
			GError **error G_GNUC_UNUSED)
{
	flags->invocation->valgrind.user_comment = value;
	return true;
}

/* Valgrind's file names take %q{VARIABLE} besides %p. */
static bool expand_variables(GString *pattern, const char *flag, GError **error)
{
	for (size_t from = 0; strstr(pattern->str + from, "%q{");) {
		const char *start = strstr(pattern->str + from, "%q{"), *end = strchr(start, '}');
		g_autofree char *name = end ? g_strndup(start + 3, (size_t)(end - start - 3)) : NULL;
		const char *value = name ? g_getenv(name) : NULL;

		if (!value)
			return message_fail(error, "--%s: %%q{...} names no variable that is set", flag);
		from = (size_t)(start - pattern->str);
		g_string_insert(g_string_erase(pattern, (gssize)from, end + 1 - start), (gssize)from, value);
		from += strlen(value);
	}
	return true;
}

static bool set_file(struct valgrind_flags *flags, const struct valgrind_flag *flag, const char *value, GError **error)
{
	char **field = G_STRUCT_MEMBER_P(&flags->invocation->valgrind, flag->offset);
	g_autoptr(GString) pattern = g_string_new(value);

	if (!expand_variables(pattern, flag->name, error))
		return false;
	/* Valgrind counts the files of a process that forks. Here there is one for them all. */
	for (char *at = pattern->str; (at = strchr(at, '%')) && at[1]; at += *at == '%' ? 2 : 1)
		if (at[1] == 'n')
			g_string_overwrite(g_string_erase(pattern, at - pattern->str, 1), (gsize)(at - pattern->str),
					   "1");
	g_free(*field);
	*field = g_strdup(pattern->str);
	return true;
}

#define YES_NO "|yes|no|"
#define FIELD(name) .offset = offsetof(struct valgrind_flags, name)
#define REQUEST(name) .offset = offsetof(struct valgrind_request, name)
#define UNDEFINED "does not check the use of uninitialised values"

static const struct valgrind_flag table[] = {
	{ "tool", check_tool },
	{ "leak-check", remember, "|no|summary|yes|full|", FIELD(leak_check) },
	{ "errors-for-leak-kinds", remember, FIELD(error_kinds) },
	{ "show-leak-kinds", remember, FIELD(shown_kinds) },
	{ "show-reachable", remember, YES_NO, FIELD(show_reachable) },
	{ "show-possibly-lost", remember, YES_NO, FIELD(show_possible) },
	{ "xml", remember, YES_NO, FIELD(xml) },
	{ "error-exitcode", set_option, .text = "EXIT_CODE" },
	{ "num-callers", set_option, .text = "DEPTH" },
	{ "trace-children-skip", skip_children, .text = "SKIP" },
	{ "extra-debuginfo-path", set_option, .text = "DEBUG_DIRS" },
	{ "gen-suppressions", set_switch, "|no|yes|all|", "GEN_SUPPRESSIONS" },
	{ "default-suppressions", set_switch, YES_NO, "DEFAULT_SUPPRESSIONS" },
	{ "trace-children", set_children, YES_NO },
	{ "track-fds", set_listing, "|no|bad|yes|all|" },
	{ "log-fd", set_descriptor, REQUEST(log_descriptor) },
	{ "xml-fd", set_descriptor, REQUEST(xml_descriptor) },
	{ "log-socket", remember, FIELD(log_socket) },
	{ "xml-socket", remember, FIELD(xml_socket) },
	{ "xml-user-comment", set_comment },
	{ "command-line-only", remember, YES_NO, FIELD(command_line_only) },
	{ "show-mismatched-frees", set_if_no, YES_NO, REQUEST(ignores_mismatches) },
	{ "show-realloc-size-zero", set_if_no, YES_NO, REQUEST(ignores_empty_realloc) },
	{ "log-file", set_file, REQUEST(log_file) },
	{ "xml-file", set_file, REQUEST(xml_file) },
	{ "track-origins", give_notice, .text = UNDEFINED },
	{ "undef-value-errors", give_notice, .text = UNDEFINED },
	{ "expensive-definedness-checks", give_notice, .text = UNDEFINED },
	{ "malloc-fill", give_notice, .text = UNDEFINED },
	{ "partial-loads-ok", give_notice, .text = UNDEFINED },

	{ "free-fill", give_notice, .text = "does not check the use of freed blocks without --guard" },
	{ "freelist-vol", give_notice, .text = "does not check the use of freed blocks without --guard" },
	{ "redzone-size", give_notice, .text = "does not check overflows without --guard" },
	{ "trace-children-skip-by-arg", give_notice, .text = "leaves processes out by their names; see --skip" },
	{ "modify-fds", give_notice, .text = "leaves the numbers of descriptors as they are" },
	{ "alignment", give_notice, .text = "aligns blocks as glibc does" },
	{ "realloc-zero-bytes-frees", give_notice, .text = "treats realloc as glibc does" },
	{ "xtree-memory", give_notice, .text = "writes its profiles with --output" },
	{ "xtree-leak", give_notice, .text = "writes its profiles with --output" },
};

/* These only tune Valgrind itself. */
/* clang-format off */
static const char *const without_effect[] = {
	"allow-mismatched-debuginfo", "aspace-minaddr", "avg-transtab-entry-size", "child-silent-after-fork",
	"core-redzone-size", "debug-dump", "debuginfo-server", "demangle", "dsymutil",
	"dump-error", "enable-debuginfod", "error-limit", "error-markers", "exit-on-first-error", "fair-sched",
	"freelist-big-blocks", "fullpath-after", "ignore-range-below-sp", "ignore-ranges", "input-fd",
	"keep-debuginfo", "keep-stacktraces", "kernel-variant", "leak-check-heuristics", "leak-resolution",
	"main-stacksize", "max-guard-pages", "max-stackframe", "max-threads", "merge-recursive-frames",
	"num-transtab-sectors", "profile-flags", "profile-heap", "profile-interval", "progress-interval",
	"px-default", "px-file-backed", "read-inline-info", "read-var-info", "require-text-symbol",
	"resync-filter", "run-cxx-freeres", "run-libc-freeres", "sanity-level", "scheduling-quantum",
	"show-below-main", "show-emwarns", "show-error-list", "sigill-diagnostics", "sim-hints", "smc-check",
	"soname-synonyms", "stats", "sym-offsets", "time-stamp", "trace-cfi", "trace-flags", "trace-malloc",
	"trace-notabove", "trace-notbelow", "trace-redir", "trace-sched", "trace-signals", "trace-symtab",
	"trace-symtab-patt", "trace-syscalls", "unw-stack-scan-frames", "unw-stack-scan-thresh",
	"valgrind-stacksize", "verbose", "vex-guest-chase", "vex-guest-max-insns", "vex-iropt-fold-expr",
	"vex-iropt-level", "vex-iropt-register-updates", "vex-iropt-unroll-thresh", "vex-iropt-verbosity",
	"vex-regalloc-version", "vgdb", "vgdb-error", "vgdb-poll", "vgdb-prefix", "vgdb-shadow-registers",
	"vgdb-stop-at", "wait-for-gdb", "workaround-gcc296-bugs", "xtree-compress-strings", "xtree-leak-file",
	"xtree-memory-file",
	NULL
};
/* clang-format on */

static const struct valgrind_flag *find(const char *name)
{
	static const struct valgrind_flag harmless = { "" };

	for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
		if (strcmp(table[i].name, name) == 0)
			return &table[i];
	return g_strv_contains(without_effect, name) ? &harmless : NULL;
}

static bool is_choice(const struct valgrind_flag *flag, const char *value)
{
	g_autofree char *lower = g_ascii_strdown(value, -1);
	g_autofree char *wanted = g_strconcat("|", lower, "|", NULL);

	return !flag->choices || (!strchr(value, '|') && strstr(flag->choices, wanted));
}

bool valgrind_flags_know(const char *name, const char *value)
{
	const struct valgrind_flag *flag = find(name);

	/* A flag that both tools have is Valgrind's only with one of its values. */
	return flag && (!options_named(name) || (value && is_choice(flag, value)));
}

bool valgrind_flags_take(struct valgrind_flags *flags, const char *name, const char *value, GError **error)
{
	const struct valgrind_flag *flag = find(name);

	flags->given = true;
	flags->taken = g_slist_prepend(flags->taken, (void *)flag);
	if (!flag->handler)
		return true;
	if (!value || !*value)
		return message_fail(error, "--%s needs a value after '='", name);
	if (!is_choice(flag, value))
		return message_fail(error, "--%s: '%.40s' is not one of %.*s", name, value,
				    (int)strlen(flag->choices) - 2, flag->choices + 1);
	return flag->handler(flags, flag, value, error);
}

/* Replaces `*kinds` by a list such as "definite,possible", if there is one. */
static bool parse_kinds(const char *flag, const char *list, unsigned *kinds, GError **error)
{
	char cause[512];
	struct text text = TEXT_OVER(cause);

	return !list || options_parse_findings(list, kinds, &text) || message_fail(error, "--%s: %s", flag, cause);
}

/* Valgrind reports heap errors whatever the leak flags say. leaktrace's own flag or variable takes precedence. */
static bool set_kinds(struct invocation *invocation, const char *name, unsigned kinds, GError **error)
{
	const struct option_spec *spec = options_named(name);
	g_autoptr(GString) list = g_string_new("errors");

	for (const struct option_word *word = spec->words; word->word; word++)
		if (word->value < FINDING_ERRORS && kinds & word->value)
			g_string_append_printf(list, ",%s", word->word);
	return invocation_is_set(invocation, spec) || invocation_set(invocation, spec, list->str, name, error);
}

static unsigned switched(unsigned kinds, const char *value, unsigned members)
{
	if (!value)
		return kinds;
	return is(value, "yes") ? kinds | members : kinds & ~members;
}

static bool apply_kinds(const struct valgrind_flags *flags, GError **error)
{
	bool full = is(flags->leak_check, "full") || is(flags->leak_check, "yes"), off = flags->leak_check && !full;
	unsigned gated =
		FINDING_DEFINITE | FINDING_INDIRECT | (full && flags->emulates_valgrind ? FINDING_POSSIBLE : 0);
	unsigned shown = FINDING_DEFINITE | FINDING_POSSIBLE;

	if (!parse_kinds("errors-for-leak-kinds", flags->error_kinds, &gated, error) ||
	    !set_kinds(flags->invocation, "FAIL_ON", off ? 0 : gated, error))
		return false;
	/* leaktrace's own report lists whatever fails the gate. */
	if (!flags->emulates_valgrind)
		shown |= FINDING_INDIRECT | flags->invocation->options.fail_on;
	if (!parse_kinds("show-leak-kinds", flags->shown_kinds, &shown, error))
		return false;
	shown = switched(shown, flags->show_reachable, FINDING_REACHABLE | FINDING_INDIRECT);
	shown = switched(shown, flags->show_possible, FINDING_POSSIBLE);
	return set_kinds(flags->invocation, "SHOW", off ? 0 : shown, error);
}

/* Adds to whatever is shown already. */
static bool show_descriptors(struct invocation *invocation, GError **error)
{
	const struct option_spec *spec = options_named("SHOW");
	g_autoptr(GString) list = g_string_new("descriptors,streams");

	for (const struct option_word *word = spec->words; word->word; word++)
		if (word->value && (options_shown(&invocation->options) & word->value) == word->value)
			g_string_append_printf(list, ",%s", word->word);
	return invocation_set(invocation, spec, list->str, "track-fds", error);
}

/* The command line wins, and so do leaktrace's own variables. Suppression files add up. */
static bool take_default(struct valgrind_flags *flags, const struct valgrind_default *given, GError **error)
{
	struct invocation *invocation = flags->invocation;
	const struct valgrind_flag *flag = find(given->name);
	const struct option_spec *own = options_named(given->name);

	if (g_str_equal(given->name, "suppressions") && given->value) {
		const char *variable = invocation_is_flagged(invocation, own) ? NULL : invocation->options.suppressions;

		return (!variable || invocation_set(invocation, own, variable, given->name, error)) &&
		       invocation_set(invocation, own, given->value, given->name, error);
	}
	if (g_str_equal(given->name, "quiet"))
		return invocation_is_set(invocation, own) || invocation_set(invocation, own, "on", given->name, error);
	if (!flag)
		message_print("note: %s: --%.80s is not known, and has no effect", given->source, given->name);
	bool sets_option = flag && (flag->handler == set_option || flag->handler == set_switch);

	return !flag || g_slist_find(flags->taken, flag) ||
	       (sets_option && invocation_is_set(invocation, options_named(flag->text))) ||
	       valgrind_flags_take(flags, given->name, given->value, error);
}

static bool take_defaults(struct valgrind_flags *flags, GError **error)
{
	GArray *defaults = flags->invocation->valgrind_defaults = valgrind_defaults_read();

	for (unsigned i = defaults->len; i--;) {
		const struct valgrind_default *given = &g_array_index(defaults, struct valgrind_default, i);

		if (!take_default(flags, given, error)) {
			g_prefix_error(error, "%s: ", given->source);
			return false;
		}
	}
	return true;
}

static bool connect_to(const char *flag, const char *address, int *descriptor, GError **error)
{
	if (address && (*descriptor = socket_connect(address, error)) < 0)
		g_prefix_error(error, "--%s: ", flag);
	return *descriptor >= 0;
}

static bool turn_on(struct invocation *invocation, const char *option, GError **error)
{
	return invocation_is_set(invocation, options_named(option)) ||
	       invocation_set(invocation, options_named(option), "on", option, error);
}

bool valgrind_flags_apply(struct valgrind_flags *flags, GError **error)
{
	struct invocation *invocation = flags->invocation;
	struct valgrind_request *request = &invocation->valgrind;
	const struct option_spec *exit_code = options_named("EXIT_CODE");

	if (!flags->given)
		return true;
	if (!is(flags->command_line_only, "yes") && !take_defaults(flags, error))
		return false;
	if (is(flags->xml, "yes") && !request->xml_file && !request->xml_descriptor && !flags->xml_socket)
		return message_fail(error, "--xml=yes needs --xml-file=FILE, --xml-fd or --xml-socket");
	if (is(flags->xml, "no")) {
		g_clear_pointer(&request->xml_file, g_free);
		request->xml_descriptor = 0;
		flags->xml_socket = NULL;
	}
	if (!connect_to("log-socket", flags->log_socket, &request->log_descriptor, error) ||
	    !connect_to("xml-socket", flags->xml_socket, &request->xml_descriptor, error) ||
	    !turn_on(invocation, "CLIENT_REQUESTS", error) ||
	    (flags->emulates_valgrind && !turn_on(invocation, "CHECK_SIZES", error)))
		return false;
	request->given |= flags->emulates_valgrind || request->log_file || flags->log_socket;
	/* Valgrind's summaries leave out the C library's own reachable blocks, and only a profile tells which. */
	if (request->given && !invocation_set(invocation, options_named("PROFILE"), "on", "profile", error))
		return false;
	if (flags->emulates_valgrind && !invocation_is_set(invocation, exit_code) &&
	    !invocation_set(invocation, exit_code, "0", "error-exitcode", error))
		return false;
	return apply_kinds(flags, error) && (!request->listing || show_descriptors(invocation, error));
}
