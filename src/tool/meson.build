subdir('render/html')

tool_sources = files(
  'base/lines.c',
  'base/message.c',
  'base/output_file.c',
  'base/progress.c',
  'base/table.c',
  'base/wording.c',
  'symbols/debug_info.c',
  'symbols/module_file.c',
  'symbols/names.c',
  'symbols/ranges.c',
  'symbols/symbol_table.c',
  'symbols/symbols.c',
  'symbols/tail_calls.c',
  'symbols/variables.c',
  'model/annotations.c',
  'model/context.c',
  'model/growth.c',
  'model/live_trace.c',
  'model/load.c',
  'model/merge.c',
  'model/model.c',
  'model/process.c',
  'model/profile.c',
  'model/retention.c',
  'model/trace.c',
  'model/trace_check.c',
  'model/trace_writer.c',
  'model/tree.c',
  'model/usage.c',
  'gate/advice.c',
  'gate/baseline.c',
  'gate/baseline_file.c',
  'gate/coverage.c',
  'gate/fingerprint.c',
  'gate/leaks.c',
  'gate/matcher.c',
  'gate/objects.c',
  'gate/patterns.c',
  'gate/report.c',
  'gate/suppression.c',
  'gate/suppressions.c',
  'gate/verdict.c',
  'live/request.c',
  'live/target.c',
  'live/watch.c',
  'render/columns.c',
  'render/describe.c',
  'render/describe_usage.c',
  'render/folded.c',
  'render/formats.c',
  'render/github.c',
  'render/html.c',
  'render/html_flame.c',
  'render/json.c',
  'render/json_annotations.c',
  'render/json_values.c',
  'render/junit.c',
  'render/page.c',
  'render/pprof.c',
  'render/protobuf.c',
  'render/sarif.c',
  'render/source.c',
  'render/text.c',
  'render/text_annotations.c',
  'render/text_findings.c',
  'render/text_stack.c',
  'render/text_top.c',
  'render/text_tree.c',
  'render/text_usage.c',
  'render/valgrind.c',
  'render/valgrind_log.c',
  'render/valgrind_xml.c',
  'render/xml.c',
  'events/claim.c',
  'events/csv.c',
  'events/filter.c',
  'events/log.c',
  'events/origins.c',
  'events/print.c',
  'events/summary.c',
  'run/archive.c',
  'run/census.c',
  'run/child.c',
  'run/executable.c',
  'run/journal.c',
  'run/preload.c',
  'run/workspace.c',
  'commands/api.c',
  'commands/commands.c',
  'commands/diff.c',
  'commands/events.c',
  'commands/help.c',
  'commands/invocation.c',
  'commands/measures.c',
  'commands/outputs.c',
  'commands/pipeline.c',
  'commands/report.c',
  'commands/run.c',
  'commands/snapshot.c',
  'commands/top.c',
  'commands/tree.c',
  'commands/valgrind_flags.c',
  'commands/why.c',
)

tool_packages = {'glib-2.0': '>=2.68', 'jansson': '>=2.13', 'libdw': [], 'libelf': [], 'zlib': []}
tool_libraries = [cc.find_library('iberty', has_headers: 'libiberty/demangle.h')]
foreach name, version : tool_packages
  tool_libraries += dependency(name, version: version)
endforeach

# Meson's own switches would instrument the library too.
sanitizer_options = []
if get_option('instrument')
  instrumented = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all', '--coverage']
  tool_libraries += declare_dependency(
    compile_args: instrumented,
    link_args: instrumented + ['-static-libasan', '-static-libubsan'],
  )
  sanitizer_options = static_library(
    'sanitizer_options',
    meson.project_source_root() / 'tests/sanitizer_options.c',
    c_args: '-DSANITIZER_LOG="@0@"'.format(meson.project_build_root() / 'sanitizer-logs/report'),
  )
endif

# All but main(), so that unit tests can link it.
tool_dependency = declare_dependency(
  link_with: static_library(
    'tool',
    tool_sources,
    html_assets,
    common_sources,
    include_directories: source_root,
    dependencies: tool_libraries,
  ),
  link_whole: sanitizer_options,
  include_directories: source_root,
  dependencies: tool_libraries,
)

# Whoever builds the command, as a parent project's tests do, needs the library too.
leaktrace_tool = executable(
  'leaktrace',
  'main.c',
  dependencies: tool_dependency,
  link_depends: runtime_library,
  install: true,
)
meson.override_find_program('leaktrace', leaktrace_tool)
