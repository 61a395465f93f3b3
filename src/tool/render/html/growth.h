/* The pages of `diff` and `watch`, which assets/growth_page.js draws. Each function is an output_writer. */
#pragma once

#include "common/gate.h"
#include "tool/model/forecast.h"
#include "tool/model/growth.h"

#include <stdio.h>

/* What a budget made of the growth. Without one, `reason` is empty. */
struct budget_verdict {
	enum verdict verdict;
	const char *reason;
};

struct diff_answer {
	const struct model *older, *newer;
	const struct growth *growth;
	enum measure measure;
	struct budget_verdict budget;
};

struct watch_answer {
	const struct model *model; /* of the last reading */
	const struct forecast *forecast;
	struct budget_verdict budget;
};

void render_html_diff(FILE *out, const void *diff_answer);
void render_html_watch(FILE *out, const void *watch_answer);
