/* The files in assets/, as strings that the build makes of them. */
#pragma once

extern const unsigned char html_script[], html_growth_script[], html_styles[];
