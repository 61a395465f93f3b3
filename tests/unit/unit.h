/* What a unit test program defines for main.c to run. */
#pragma once

#include <check.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

Suite *unit_suite(void);
