# Compiled into both sides, each with its own flags.
common_sources = files('event_format.c', 'gate.c', 'options.c', 'options_parse.c', 'program_file.c', 'text.c', 'trace_format.c')
