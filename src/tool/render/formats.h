/* All report formats. Each is a function that writes a whole `struct report`; formats.c maps OUTPUT's to theirs. */
#pragma once

#include "tool/gate/report.h"
#include "tool/render/ci/github.h"
#include "tool/render/ci/junit.h"
#include "tool/render/ci/sarif.h"
#include "tool/render/html/report.h"
#include "tool/render/json/report.h"
#include "tool/render/profile/folded.h"
#include "tool/render/profile/pprof.h"
#include "tool/render/text/report.h"
#include "tool/render/valgrind/log.h"
#include "tool/render/valgrind/xml.h"

/* Returns NULL for FORMAT_TRACE, which is a copy of the traces and not a rendering of the report. */
output_writer *formats_writer(enum output_format format);
