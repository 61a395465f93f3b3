#include "tool/render/valgrind/records.h"

#include "tool/render/shared/describe.h"
#include "tool/render/shared/describe_suppression.h"
#include "tool/render/shared/error_wording.h"
#include "tool/render/valgrind/descriptors.h"

#include <inttypes.h>

static void free_record(void *data)
{
	struct valgrind_record *record = data;

	g_free(record->what);
	g_free(record->details[0].what);
	g_free(record->details[1].what);
	g_free(record);
}

static char *describe_address(const struct error_finding *finding)
{
	const struct trace_error *error = &finding->first->record;
	uint64_t distance = error->address - error->block;
	const char *side = "inside";

	if (error->place != PLACE_BLOCK)
		return g_strdup_printf("Address 0x%" PRIx64 " is %s", error->address,
				       error->place == PLACE_STACK ? "on a thread's stack"
								   : "not stack'd, malloc'd or (recently) free'd");
	if (error->address < error->block) {
		side = "before";
		distance = -distance;
	} else if (distance >= error->size) {
		side = "after";
		distance -= error->size;
	}
	return g_strdup_printf("Address 0x%" PRIx64 " is %s bytes %s a block of size %s %s", error->address,
			       NUMBER(distance), side, NUMBER(error->size), finding->freed ? "free'd" : "alloc'd");
}

static void word_bad_close(struct valgrind_record *record, const char *predicate)
{
	const struct error_finding *finding = record->finding;
	struct valgrind_detail *detail = record->details;

	record->what = g_strdup_printf("File descriptor %d%s %s", valgrind_descriptor(record),
				       finding->first->record.kind == ERROR_DOUBLE_CLOSE ? ":" : "", predicate);
	if (finding->freed)
		*detail++ = (struct valgrind_detail){ g_strdup("Previously closed"), finding->freed };
	if (finding->allocated)
		*detail = (struct valgrind_detail){ g_strdup("Originally opened"), finding->allocated };
}

static void word_bad_request(struct valgrind_record *record)
{
	const struct trace_error *error = &record->finding->first->record;
	const char *function = describe_error_function(record->finding);

	if (error->kind == ERROR_BAD_ALIGNMENT) {
		record->kind = "InvalidAlignment";
		record->what = g_strdup_printf("Invalid alignment value: %" PRIu64 " (should be %s)", error->address,
					       g_str_equal(function, "posix_memalign")
						       ? "non-zero, a power of 2 and a multiple of sizeof(void*)"
					       : *function == '_' ? "non-zero and a power of 2"
								  : "power of 2");
	} else if (error->size) {
		record->kind = "FishyValue";
		record->what = g_strdup_printf(
			"Argument 'size' of function %s has a fishy (possibly negative) value: %" PRId64, function,
			(int64_t)error->size);
	} else if (!error->address) {
		record->kind = "ReallocSizeZero";
		record->what = g_strdup("realloc() with size 0");
	} else {
		record->what = g_strdup(error_access_specs[ACCESS_REQUEST].valgrind.what);
	}
}

static char *word_alignment(uint8_t coded)
{
	return coded ? g_strdup_printf("%" PRIu64, UINT64_C(1) << (coded - 1) % 64) : g_strdup("default-aligned");
}

static void word_mismatch(struct valgrind_record *record, uint32_t mismatch)
{
	const char *function = record->stack ? record->stack->heap_function : NULL;
	const char *operators = function && g_str_has_suffix(function, "[]") ? "new[]/delete[]" : "new/delete";
	g_autofree char *own = word_alignment((uint8_t)(mismatch >> 8));
	g_autofree char *given = word_alignment((uint8_t)mismatch);

	if (mismatch & MISMATCH_OF_SIZE) {
		record->kind = "MismatchedAllocateDeallocateSize";
		record->what =
			g_strdup_printf("Mismatched %s size value: %u", operators, mismatch & MISMATCH_LARGEST_SIZE);
	} else {
		record->kind = "MismatchedAllocateDeallocateAlignment";
		record->what = g_strdup_printf("Mismatched %s alignment alloc value: %s dealloc value: %s", operators,
					       own, given);
	}
}

static struct valgrind_record *error_record(const struct error_finding *finding)
{
	const struct trace_error *error = &finding->first->record;
	struct valgrind_record *record = g_new0(struct valgrind_record, 1);
	struct valgrind_wording wording = error_kind_specs[error->kind].valgrind;

	if (!wording.kind)
		wording = error_access_specs[error->access].valgrind;
	record->kind = wording.kind;
	record->finding = finding;
	record->stack = describe_error_stack(finding);
	if (error->access == ACCESS_CLOSE) {
		word_bad_close(record, wording.what);
		return record;
	}
	if (error->access == ACCESS_REQUEST) {
		word_bad_request(record);
		return record;
	}
	if (error->mismatch)
		word_mismatch(record, error->mismatch);
	else
		record->what = g_strdup(wording.what);
	record->details[0] = (struct valgrind_detail){ describe_address(finding),
						       finding->freed ? finding->freed : finding->allocated };
	if (finding->freed && finding->allocated)
		record->details[1] = (struct valgrind_detail){ g_strdup("Block was alloc'd at"), finding->allocated };
	return record;
}

static struct valgrind_record *leak_record(const struct report *report, const struct leak *leak, unsigned number,
					   unsigned count)
{
	static const char *const kinds[] = { "Leak_DefinitelyLost", "Leak_IndirectlyLost", "Leak_PossiblyLost",
					     "Leak_StillReachable" };
	struct valgrind_record *record = g_new(struct valgrind_record, 1);
	g_autofree char *split = leak->held.blocks
					 ? g_strdup_printf(" (%s direct, %s indirect)", NUMBER(leak->amount.bytes),
							   NUMBER(leak->held.bytes))
					 : g_strdup("");

	*record = (struct valgrind_record){
		.kind = kinds[leak->kind],
		.what = g_strdup_printf("%s%s bytes in %s blocks are %s in loss record %s of %s",
					NUMBER(leak->amount.bytes + leak->held.bytes), split,
					NUMBER(leak->amount.blocks), leak_kind_phrases[leak->kind], NUMBER(number),
					NUMBER(count)),
		.stack = leak->stack,
		.leak = leak,
		.fails = report_leak_fails(report, leak),
	};
	return record;
}

GPtrArray *valgrind_records(const struct report *report)
{
	GPtrArray *records = g_ptr_array_new_with_free_func(free_record);
	unsigned count = 0, number = 0;

	for (unsigned i = 0; i < report->errors->len; i++)
		g_ptr_array_add(records, error_record(report->errors->pdata[i]));
	valgrind_descriptors_add_records(report, records);
	for (unsigned i = 0; i < report->leaks->len; i++)
		count += !leak_is_accepted(report->leaks->pdata[i]);
	for (unsigned i = report->leaks->len; i--;)
		if (!leak_is_accepted(report->leaks->pdata[i]))
			g_ptr_array_add(records, leak_record(report, report->leaks->pdata[i], ++number, count));
	return records;
}

int valgrind_descriptor(const struct valgrind_record *record)
{
	if (record->resource)
		return record->resource->record.descriptor;
	return record->finding && record->finding->first->record.access == ACCESS_CLOSE
		       ? (int)record->finding->first->record.address
		       : -1;
}

char *valgrind_suppression(const struct report *report, const struct valgrind_record *record)
{
	if (record->resource)
		return resource_is_finding(record->resource) ? describe_resource_suppression(report, record->resource)
							     : g_strdup("");
	return record->leak ? describe_leak_suppression(report, record->leak)
			    : describe_error_suppression(report, record->finding);
}
