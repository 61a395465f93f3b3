#include "runtime/output/findings.h"

#include "runtime/record/errors.h"

#include <string.h>
#include <sys/wait.h>

struct gate_figures findings_figures(const struct findings *findings)
{
	const struct error *errors = NULL;
	size_t error_count = errors_list(&errors);
	struct gate_figures figures = { .peak_bytes = findings->summary.peak.bytes,
					.has_objects = findings->has_objects,
					.has_faulted = findings->ending == ENDING_FAULT };

	memcpy(figures.totals, findings->summary.totals, sizeof figures.totals);
	for (size_t i = 0; i < error_count; i++)
		*(errors[i].facts.access == ACCESS_CLOSE ? &figures.has_bad_closes : &figures.has_errors) = true;
	VECTOR_EACH (struct resource, resource, &findings->resources)
		if (resource->facts.owner == OWNER_PROGRAM)
			figures.resources |= FINDING_OF_RESOURCE(resource->facts.kind);
	return figures;
}

uint64_t findings_count_resources(const struct findings *findings, unsigned kinds)
{
	uint64_t count = 0;

	VECTOR_EACH (struct resource, resource, &findings->resources)
		count += resource->facts.owner == OWNER_PROGRAM && kinds & FINDING_OF_RESOURCE(resource->facts.kind);
	return count;
}

const char *findings_description(const struct findings *findings, const struct resource *resource)
{
	return (const char *)findings->descriptions.items + resource->description;
}

struct headline findings_headline(const struct findings *findings, enum verdict verdict)
{
	int status =
		findings->ending == ENDING_SIGNAL ? W_EXITCODE(0, findings->status) : W_EXITCODE(findings->status, 0);

	return gate_headline(verdict, status, findings->crash.signal);
}
