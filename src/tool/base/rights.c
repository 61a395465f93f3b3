#include "tool/base/rights.h"

#include "common/options.h"
#include "tool/base/message.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

enum { NOBODY = 65534 };

struct identity {
	uid_t user;
	gid_t group;
	int group_count;
	gid_t groups[NGROUPS_MAX];
};

/* `limited.user` is root's until there is a limit. */
static struct identity own, limited;
static bool is_lowered = true;

/* Only root may change its groups, so a switch between two users goes through root. */
static bool assume(const struct identity *identity)
{
	return seteuid(0) == 0 && setgroups((size_t)identity->group_count, identity->groups) == 0 &&
	       setegid(identity->group) == 0 && seteuid(identity->user) == 0;
}

static former_rights set_lowered(bool lowered)
{
	bool former = is_lowered;
	int cause = errno;

	is_lowered = lowered;
	if (limited.user && lowered != former && !assume(lowered ? &limited : &own)) {
		message_print("cannot change between the rights of root and of user %u: %s", limited.user,
			      g_strerror(errno));
		exit(STATUS_UNCHECKED);
	}
	errno = cause;
	return former;
}

former_rights rights_raise(void)
{
	return set_lowered(false);
}

former_rights rights_lower(void)
{
	return set_lowered(true);
}

void rights_restore(const former_rights *former)
{
	set_lowered(*former);
}

uid_t rights_own_user(void)
{
	return limited.user ? 0 : geteuid();
}

static void look_up(struct identity *identity, uid_t user)
{
	const struct passwd *account = getpwuid(user);

	identity->user = user;
	identity->group = account ? account->pw_gid : NOBODY;
	identity->group_count = G_N_ELEMENTS(identity->groups);
	if (!account || getgrouplist(account->pw_name, account->pw_gid, identity->groups, &identity->group_count) < 0)
		identity->group_count = 0;
}

bool rights_limit_to(uid_t user, GError **error)
{
	if (rights_own_user() != 0 || user == 0 || user == limited.user)
		return true;
	WITH_OWN_RIGHTS;

	own.group = getegid();
	own.group_count = getgroups(G_N_ELEMENTS(own.groups), own.groups);
	look_up(&limited, limited.user ? NOBODY : user);

	bool can_change = assume(&limited);
	int cause = errno;

	if (assume(&own) && can_change)
		return true;
	limited.user = 0;
	return message_fail(error,
			    "cannot take the rights of user %u to read that user's files: %s; run this as that user",
			    user, g_strerror(cause));
}
