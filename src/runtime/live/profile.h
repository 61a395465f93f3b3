/*
 * Keeps the profile of a LIVE process in its file. The counters themselves live there, so counting costs what it
 * does in any profile; a site's stack is written once, when the site is first counted.
 */
#pragma once

/* Both do nothing unless LIVE is on. */
void live_profile_start(void);
void live_profile_restart_in_child(void);
