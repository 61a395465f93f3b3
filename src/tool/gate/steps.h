/* The steps of report_new(), in their order. Each is named after its file, and only this folder calls them. */
#pragma once

#include "tool/gate/report.h"

void leaks_compare_with_baseline(struct report *report);
void leaks_count_uncertain(struct report *report);
void leaks_collect(struct report *report);
void faults_collect(struct report *report);
void objects_collect(struct report *report);
void resources_collect(struct report *report);
void tests_name(struct report *report);
void verdict_decide(struct report *report);
void advice_collect(struct report *report);

/* For the first step: these add to `sites` what FAIL_ON names. */
void faults_enter_sites(struct report *report);
void resources_enter_sites(struct report *report);

/* For the first step too: counts a node's blocks if they are members; after the comparison, sets `is_excused`. */
void members_count(struct baseline_entry *site, const struct retention_node *node);
void members_excuse(struct report *report);

/* For later steps: how a site compares with the baseline. Sets `site` if the two were compared. */
enum leak_status leaks_status_of(const struct report *report, const struct fingerprint *fingerprint,
				 enum baseline_class class, const struct baseline_entry **site);

/* Whether a resource counts, unless the baseline has it. */
bool resources_are_gated(const struct report *report, const struct resource *resource);

/* For report_free(). */
void tests_free(struct report *report);
