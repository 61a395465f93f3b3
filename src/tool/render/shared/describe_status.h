/* The line of the text and HTML reports that says how the gate and the baseline treat a finding. */
#pragma once

#include "tool/gate/report.h"

struct status_line {
	char text[256]; /* empty if there is nothing to say */
	bool is_warning;
};

struct status_line describe_leak_status(const struct report *report, const struct leak *leak);
struct status_line describe_resource_status(const struct report *report, const struct resource_finding *finding);
