#include "runtime/output/findings.h"

#include "runtime/record/errors.h"

#include <string.h>

struct gate_figures findings_figures(const struct findings *findings)
{
	const struct error *errors = NULL;
	struct gate_figures figures = { .peak_bytes = findings->summary.peak.bytes,
					.has_errors = errors_list(&errors),
					.has_objects = findings->has_objects,
					.has_faulted = findings->ending == ENDING_FAULT };

	memcpy(figures.totals, findings->summary.totals, sizeof figures.totals);
	return figures;
}
