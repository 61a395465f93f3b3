/* The entry point through which `leaktrace attach` and `detach` begin and end a live profile. */
#include "common/attach_protocol.h"
#include "runtime/attach/bindings.h"
#include "runtime/base/admission.h"
#include "runtime/base/lifecycle.h"
#include "runtime/base/lock.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/os/seccomp.h"
#include "runtime/output/live_file.h"

/* The command's calls come one at a time, under the loader's lock. */
static const char *lasting_failure; /* why the process can never be attached to */
static bool has_records;            /* an attachment's records have yet to be released */

static enum attach_result fail(struct attach_request *request, const char *reason)
{
	struct text text = TEXT_OVER(request->reason);

	text_add(&text, reason);
	return ATTACH_FAILED;
}

/* Each attach brings all of the filters again. */
static bool is_new_filter(struct sock_fprog program)
{
	static uint64_t digests[ATTACH_MAX_FILTERS];
	uint64_t digest = 1;

	for (const struct sock_filter *step = program.filter; step < program.filter + program.len; step++)
		digest = hash_word(digest ^ digest >> 32 ^ *(const any_word *)step) | 1;
	for (uint64_t *known = digests; known < digests + COUNT_OF(digests); known++) {
		if (*known == digest)
			return false;
		if (!*known) {
			*known = digest;
			break;
		}
	}
	return true;
}

static bool learn_filters(struct attach_filters *filters)
{
	struct sock_fprog program = { 0, filters->instructions };

	for (size_t i = 0; i < filters->count; i++) {
		program = (struct sock_fprog){ filters->lengths[i], program.filter + program.len };
		if (!is_new_filter(program))
			continue;
		struct seccomp_filter *filter = memory_keep(seccomp_filter_size(program.len));

		if (!filter)
			return false;
		seccomp_add(filter, program, SECCOMP_ALL_THREADS);
		live_file_count_filter();
	}
	return true;
}

/* Fails while a wrapper still uses the records. */
static bool release_records(void)
{
	if (has_records && admission_drain()) {
		lifecycle_run(LIFECYCLE_DETACH);
		has_records = false;
	}
	return !has_records;
}

static void end(void)
{
	admission_close();
	settings.live = false;
	live_file_remove();
	bindings_undo();
	release_records();
}

/* A child inherits the wrappers and the records, but is not attached to. */
static void notice_fork(void)
{
	if (!admission || process_is_current())
		return;
	if (!lock_is_free())
		lasting_failure = "it was forked just as its parent was changing leaktrace's records; attach to a "
				  "later child";
	lifecycle_run(LIFECYCLE_ATTACH_TO_CHILD);
}

static enum attach_result begin(struct attach_request *request)
{
	if (lasting_failure)
		return fail(request, lasting_failure);
	if (!release_records())
		return ATTACH_BUSY;
	if (!learn_filters(&request->filters) || !process_configure(request))
		return fail(request, "it has no memory left for leaktrace's records");
	if (!lifecycle_has_begun) {
		lifecycle_has_begun = true;
		lifecycle_run(LIFECYCLE_FIRST_ATTACH);
		lasting_failure = process_unchecked_reason();
	}
	if (lasting_failure)
		return fail(request, lasting_failure);
	has_records = true;
	lifecycle_run(LIFECYCLE_ATTACH);
	const char *failure = process_unchecked_reason();

	if (!failure && !live_file_exists())
		failure = "no file for its profile could be made in its /dev/shm or /tmp";
	if (!failure && settings.dir && !live_file_is_in_dir())
		failure = "it cannot make a file in --dir, which must exist where the process sees it and be writable "
			  "for its user";
	if (!failure && !bindings_apply())
		failure = "its calls cannot be redirected, because a security policy forbids mprotect";
	if (failure) {
		end();
		return fail(request, failure);
	}
	admission_open();
	return ATTACH_DONE;
}

static enum attach_result perform(struct attach_request *request)
{
	notice_fork();
	if (admission_is_open() == (request->action == ATTACH_BEGIN))
		return ATTACH_UNCHANGED;
	if (request->action == ATTACH_BEGIN)
		return request->version == ATTACH_VERSION ? begin(request) : ATTACH_OTHER_VERSION;
	end();
	return ATTACH_DONE;
}

EXPORT enum attach_result attachment_entry(struct attach_request *request) __asm__(ATTACH_ENTRY);
enum attach_result attachment_entry(struct attach_request *request)
{
	if (lifecycle_has_begun && !process.is_attached)
		return fail(request, "it has loaded leaktrace itself");
	if (local.section)
		return ATTACH_BUSY;
	SECTION_ENTER();
	enum attach_result result = perform(request);

	section_leave();
	return result;
}
