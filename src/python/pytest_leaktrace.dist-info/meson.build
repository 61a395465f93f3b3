# With these, pytest finds the plugin on the search path.
foreach name : ['METADATA', 'entry_points.txt']
  configure_file(
    input: name,
    output: name,
    configuration: {'VERSION': meson.project_version()},
    install_dir: plugin_directory / 'pytest_leaktrace.dist-info',
  )
endforeach
