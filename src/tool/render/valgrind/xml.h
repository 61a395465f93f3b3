/* Versions 4 and 5 of Valgrind's XML protocol, as IDEs and CI plugins read it for Memcheck. */
#pragma once

#include "tool/base/output_file.h"

/* Takes a `struct report`. */
output_writer render_valgrind_xml;
