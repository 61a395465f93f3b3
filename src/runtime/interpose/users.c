/* The wrappers that keep a LIVE process within reach when it becomes another user. */
#include "runtime/base/lifecycle.h"
#include "runtime/base/process.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/output/live_file.h"

#include <unistd.h>

/*
 * Afterwards the process could neither give its file away nor remove it. Only a change for good counts: a user whom a
 * server acts for in passing does not own the server. Returns whether the file was given away.
 */
static bool before_becoming(uid_t real, uid_t effective, uid_t saved)
{
	lifecycle_start_if_needed();
	if (!settings.live || real != effective || real != saved || real == (uid_t)-1 || SYSCALL(SYS_geteuid) != 0)
		return false;
	live_file_hand_over(real);
	return true;
}

static int after_becoming(bool handed_over, int result)
{
	if (handed_over && result != 0)
		live_file_hand_over(0);
	return result;
}

EXPORT int setuid(uid_t uid)
{
	bool handed_over = before_becoming(uid, uid, uid);

	return after_becoming(handed_over, NEXT(setuid)(uid));
}

EXPORT int setreuid(uid_t ruid, uid_t euid)
{
	bool handed_over = before_becoming(ruid, euid, euid);

	return after_becoming(handed_over, NEXT(setreuid)(ruid, euid));
}

EXPORT int setresuid(uid_t ruid, uid_t euid, uid_t suid)
{
	bool handed_over = before_becoming(ruid, euid, suid);

	return after_becoming(handed_over, NEXT(setresuid)(ruid, euid, suid));
}
