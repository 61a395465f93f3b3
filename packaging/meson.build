# What other projects find an installed leaktrace by. Every path is relative, so that the prefix may be moved.
includedir = get_option('prefix') / get_option('includedir')
paths = {
  'version': meson.project_version(),
  'bindir_from_libdir': bindir_from_libdir,
  'includedir_from_libdir': run_command(relative_to, libdir, includedir, check: true).stdout().strip(),
}

foreach name, directory : {
  'leaktrace.pc': 'pkgconfig',
  'leaktrace-config.cmake': 'cmake/leaktrace',
  'leaktrace-config-version.cmake': 'cmake/leaktrace',
}
  configure_file(input: name + '.in', output: name, configuration: paths, install_dir: get_option('libdir') / directory)
endforeach

meson.add_install_script('register-library.sh', libdir)
