generator_sources = files('entry.c', 'main.c', 'pages.c', 'shells.c', 'syntax.c')

if meson.can_run_host_binaries()
  manual_generator = executable('generate', generator_sources, dependencies: tool_dependency)
else
  # A cross build without an emulator compiles the tables once more, for the machine that builds.
  native_libraries = [meson.get_compiler('c', native: true).find_library('iberty', required: false)]
  foreach name, version : tool_packages
    native_libraries += dependency(name, version: version, native: true, required: false)
  endforeach
  foreach library : native_libraries
    if not library.found()
      warning('No man page or completions: they need an exe_wrapper, or the libraries for the build machine too')
      subdir_done()
    endif
  endforeach
  manual_generator = executable(
    'generate',
    generator_sources,
    tool_sources,
    html_assets,
    common_sources,
    c_args: project_arguments,
    include_directories: source_root,
    dependencies: native_libraries,
    native: true,
  )
endif

datadir = get_option('datadir')

# Syntax, template, output, and where that is installed. docs/options.md is a copy of the last.
foreach file : [
  ['man', 'leaktrace.1', 'leaktrace.1', get_option('mandir') / 'man1'],
  ['bash', 'leaktrace.bash', 'leaktrace', datadir / 'bash-completion/completions'],
  ['zsh', 'leaktrace.zsh', '_leaktrace', datadir / 'zsh/site-functions'],
  ['fish', 'leaktrace.fish', 'leaktrace.fish', datadir / 'fish/vendor_completions.d'],
  ['markdown', 'options.md', 'options.md', ''],
]
  custom_target(
    'manual-' + file[0],
    input: 'templates' / file[1],
    output: file[2],
    command: [manual_generator, file[0], '@INPUT@'],
    capture: true,
    build_by_default: true,
    install: file[3] != '',
    install_dir: file[3],
  )
endforeach
