/* Answers those of Valgrind's client requests that concern leaks, if CLIENT_REQUESTS is on. */
#pragma once

void client_requests_start(void);
