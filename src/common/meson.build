# Compiled into both sides, each with its own flags.
common_sources = files(
  'bpf.c',
  'command_line.c',
  'error_kinds.c',
  'event_format.c',
  'gate.c',
  'heap_functions.c',
  'options.c',
  'options_parse.c',
  'output_path.c',
  'output_rule.c',
  'process_filter.c',
  'program_file.c',
  'secret_names.c',
  'secrets.c',
  'text.c',
  'trace_format.c',
)
