# Compiled into both sides, each with its own flags.
common_sources = files('options.c', 'options_parse.c', 'text.c', 'trace_format.c')
