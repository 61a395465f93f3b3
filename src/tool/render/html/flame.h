/* The trees of the HTML report's flame graph, in the form that assets/flame.js reads. */
#pragma once

#include "tool/model/model.h"
#include "tool/render/json/values.h"

json_t *html_flame(const struct model *model);
