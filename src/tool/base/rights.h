/*
 * When root reads another user's live profile, or the files that it names, it does so with that user's rights. Symbols
 * and source lines are read on demand, so the rights stay lowered. They are raised only for files that root itself
 * named: operands, option files and outputs. Nothing here has any effect for other users.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Call this before parsing data that `user` controls. After calls for two users, the rights are those of `nobody`. */
bool rights_limit_to(uid_t user, GError **error);

/* The user who started the command, whatever the rights are at present. */
uid_t rights_own_user(void);

/* Whether the rights were lowered before. Changing them leaves errno alone. */
typedef bool former_rights;

former_rights rights_raise(void);
former_rights rights_lower(void);
void rights_restore(const former_rights *former);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(former_rights, rights_restore)

/* Each lasts until the end of the enclosing block. */
#define WITH_OWN_RIGHTS G_GNUC_UNUSED g_auto(former_rights) former_rights_ = rights_raise()
#define WITH_LIMITED_RIGHTS G_GNUC_UNUSED g_auto(former_rights) former_rights_ = rights_lower()
