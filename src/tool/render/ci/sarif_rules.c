#include "tool/render/ci/sarif_rules.h"

#include "tool/gate/report.h"
#include "tool/render/shared/error_wording.h"

#define ACCEPT_HELP "To accept it, record it with --baseline FILE --update-baseline, or add a suppression."
#define SUPPRESS_HELP "If the code is not yours, --gen-suppressions prints an entry that hides it."
#define RESOURCE_MEANING "Each occurrence uses up something of which a process has only so much."

struct rule {
	const char *id, *description; /* those of errors and resources come from their tables */
	const char *meaning;          /* follows the description in the full one */
	const char *advice, *escape;  /* how to fix it, and how to live with it */
	bool is_warning;              /* it may well be harmless */
};

static const struct rule rules[RULES] = {
	[LEAK_DEFINITE] = { "definite-leak", "No pointer to the block is left.",
			    "The program can never free it, nor the blocks that only it points to.",
			    "The path shows where the block was allocated. Free it before its last pointer is "
			    "overwritten, goes out of scope or is freed with the block that holds it. The command "
			    "leaktrace explain finds that place.",
			    ACCEPT_HELP },
	[LEAK_INDIRECT] = { "indirect-leak", "Only lost blocks point to the block.",
			    "It is part of a structure whose first block is a definite leak.",
			    "Fix the definite leak first, and free the whole structure there.", ACCEPT_HELP },
	[LEAK_POSSIBLE] = { "possible-leak", "Only pointers into the middle of the block are left.",
			    "That is a leak, unless the program can work out the block's start from one of them.",
			    "Free the block, or keep a pointer to its start.", ACCEPT_HELP, .is_warning = true },
	[LEAK_REACHABLE] = { "reachable-leak", "The block was still in use at exit.",
			     "That is harmless, unless such blocks pile up while the program runs.",
			     "The command leaktrace why shows what holds the block.", ACCEPT_HELP, .is_warning = true },
	[RULE_OBJECTS] = { "object-lifecycle", "An object was never destroyed, or was destroyed without being alive.",
			   "The program declares these objects itself, through leaktrace.h.",
			   "Destroy each object exactly once, and declare both its creation and its destruction.",
			   SUPPRESS_HELP },
	[RULE_GATE] = { "gate", "The run failed the gate for a reason that no other result shows.",
			"The heap's peak was over its budget, a process could not be checked, or --show hides the "
			"cause.",
			"The message gives the reason.",
			"For a peak, --output report.html shows what it was made of." },
	[RULE_RESOURCES + RESOURCE_DESCRIPTOR] = { "descriptor-leak", NULL, RESOURCE_MEANING,
						   "Close it on every path, also after an error.", ACCEPT_HELP },
	[RULE_RESOURCES + RESOURCE_STREAM] = { "stream-leak", NULL, RESOURCE_MEANING,
					       "Close it with the function that goes with the one that opened it.",
					       ACCEPT_HELP },
	[RULE_RESOURCES + RESOURCE_MAPPING] = { "mapping-leak", NULL, RESOURCE_MEANING,
						"Unmap all of it before its address is lost.", ACCEPT_HELP },
	[RULE_RESOURCES + RESOURCE_THREAD] = { "thread-leak", NULL, RESOURCE_MEANING, "Join the thread, or detach it.",
					       ACCEPT_HELP },
	[RULE_RESOURCES + RESOURCE_CHILD] = { "child-leak", NULL, RESOURCE_MEANING,
					      "Wait for the child, as with waitpid.", ACCEPT_HELP },
	[RULE_CRASH] = { "crash", "The program died of a fault or an abort.",
			 "What it would have done or freed afterwards was not checked.",
			 "The path shows the stack at the signal.",
			 "If the heap may be damaged, --guard finds the first bad access." },
};

static struct rule rule_at(int index)
{
	struct rule rule = rules[index];

	if (index >= RULE_RESOURCES && index < RULE_CRASH)
		rule.description = resource_wordings[index - RULE_RESOURCES].rule;
	if (index < RULE_ERRORS || index >= RULE_OBJECTS)
		return rule;
	return (struct rule){
		error_kind_names[index - RULE_ERRORS], error_kind_specs[index - RULE_ERRORS].description,
		"That can damage or expose what another part of the program is using.",
		"The first path shows where it was noticed. Any others show where the block or descriptor "
		"was released before, and where it came from.",
		SUPPRESS_HELP
	};
}

const char *sarif_rules_id(int rule)
{
	return rule_at(rule).id;
}

static json_t *rule_value(struct rule rule)
{
	json_t *value = json_pack("{s:s, s:s, s:{s:s}}", "id", rule.id, "name", rule.id, "shortDescription", "text",
				  rule.description);

	SET(value, "fullDescription", json_pack("{s:s++}", "text", rule.description, " ", rule.meaning));
	SET(value, "help", json_pack("{s:s++}", "text", rule.advice, " ", rule.escape));
	SET(value, "defaultConfiguration", json_pack("{s:s}", "level", rule.is_warning ? "warning" : "error"));
	SET(value, "properties",
	    json_pack("{s:[s], s:s, s:s}", "tags", "reliability", "precision", rule.is_warning ? "medium" : "very-high",
		      "problem.severity", rule.is_warning ? "warning" : "error"));
	return value;
}

json_t *sarif_rules_value(void)
{
	json_t *list = json_array();

	for (int rule = 0; rule < RULES; rule++)
		json_array_append_new(list, rule_value(rule_at(rule)));
	return list;
}
