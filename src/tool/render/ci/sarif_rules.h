/* SARIF's rules: one for each kind of finding, with the three texts that GitHub's code scanning requires. */
#pragma once

#include "tool/render/json/values.h"

/* The first are the kinds of leak. */
enum {
	RULE_ERRORS = LEAK_KINDS, /* plus an enum error_kind */
	RULE_OBJECTS = RULE_ERRORS + ERROR_KINDS,
	RULE_GATE,
	RULE_RESOURCES, /* plus an enum resource_kind */
	RULE_CRASH = RULE_RESOURCES + RESOURCE_KINDS,
	RULES
};

const char *sarif_rules_id(int rule);

/* The array for `tool.driver.rules`. */
json_t *sarif_rules_value(void);
