#include "tool/render/shared/describe_status.h"

#include "tool/render/shared/describe.h"
#include "tool/render/shared/describe_resources.h"

static const struct status_line known_line = { "known: the baseline covers it" };
static const struct status_line new_line = { "new: not in the baseline", .is_warning = true };
static const struct status_line no_line;

static struct status_line grown_line(const char *verb, struct words amount, struct words allowance)
{
	struct status_line line = { .is_warning = true };

	g_snprintf(line.text, sizeof line.text, "grown: this site %s %s; the baseline has %s", verb, amount.text,
		   allowance.text);
	return line;
}

struct status_line describe_leak_status(const struct report *report, const struct leak *leak)
{
	if (leak->status == STATUS_GROWN)
		return grown_line("leaked", describe_amount(leak->site->amount), describe_allowance(leak));
	if (leak->status == STATUS_KNOWN)
		return known_line;
	if (leak->status == STATUS_LIBRARY_OWNED)
		return (struct status_line){ "kept by the C or C++ library for itself" };
	return report->input.baseline && report_gates_leak(report, leak) ? new_line : no_line;
}

struct status_line describe_resource_status(const struct report *report, const struct resource_finding *finding)
{
	if (finding->first->is_cut_short)
		return (struct status_line){ "not gated: the process crashed, and may have been using it" };
	if (finding->status == STATUS_GROWN)
		return grown_line("has", describe_resource_amount(finding->kind, finding->site->amount),
				  describe_resource_allowance(finding));
	if (finding->status == STATUS_KNOWN)
		return known_line;
	return report->input.baseline && report_resource_fails(report, finding) ? new_line : no_line;
}
