/* The cards of crashes, errors, leaks, resources and objects: those of the text report, in its order and its words. */
#pragma once

#include "tool/render/html/card.h"

void html_findings_add(struct html_writer *writer);
