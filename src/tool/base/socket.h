/* For reports that go to a program that listens. */
#pragma once

#include <glib.h>

/* Connects by TCP to "IPV4-ADDRESS[:PORT]", as Valgrind does. Returns the descriptor, or -1. */
int socket_connect(const char *address, GError **error);
