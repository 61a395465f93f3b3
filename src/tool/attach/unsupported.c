/* In place of attach.c on arm64, where a thread cannot get all of its registers back without the kernel's help. */
#include "tool/attach/attach.h"
#include "tool/base/message.h"

enum attach_result attach_perform(const struct attach_job *job, GError **error)
{
	message_fail(error,
		     "process %d cannot be attached to, because that works only on x86-64; start it with `leaktrace "
		     "run --live`",
		     job->pid);
	return ATTACH_FAILED;
}
