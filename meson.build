project(
  'leaktrace',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  # Without dpkg-dev, Meson's own libdir on Debian is lib64, where neither the loader nor CMake looks.
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2', 'libdir=lib'],
)

public_headers = include_directories('include')
install_headers('include/leaktrace.h')

# For a project that has this one as a subproject.
leaktrace_dep = declare_dependency(include_directories: public_headers)
meson.override_dependency('leaktrace', leaktrace_dep)
if get_option('header_only')
  subdir_done()
endif

cc = meson.get_compiler('c')

# The library and the command find each other by these paths, relative to their own.
bindir = get_option('prefix') / get_option('bindir')
libdir = get_option('prefix') / get_option('libdir')
relative_to = [find_program('realpath'), '-ms', '--relative-to']
bindir_from_libdir = run_command(relative_to, libdir, bindir, check: true).stdout().strip()
libdir_from_bindir = run_command(relative_to, bindir, libdir, check: true).stdout().strip()

project_arguments = [
  '-D_GNU_SOURCE',
  '-DLEAKTRACE_VERSION="@0@"'.format(meson.project_version()),
  '-DBINDIR_FROM_LIBDIR="@0@"'.format(bindir_from_libdir),
  '-DLIBDIR_FROM_BINDIR="@0@"'.format(libdir_from_bindir),
  '-Wshadow',
  '-Wmissing-prototypes',
  '-Wstrict-prototypes',
  '-Wno-missing-field-initializers',
]
if get_option('fuzz')
  # The library cannot be linked with these, and scripts/fuzz does not build it.
  project_arguments += ['-fsanitize=fuzzer-no-link,address,undefined', '-fno-sanitize-recover=all']
endif
add_project_arguments(project_arguments, language: 'c')

source_root = include_directories('src')

subdir('src/common')
subdir('src/runtime')
subdir('src/tool')
subdir('src/python')
subdir('src/manual')
subdir('packaging')
install_data('README.md', install_dir: get_option('datadir') / 'doc/leaktrace')
install_subdir('docs', install_dir: get_option('datadir') / 'doc/leaktrace')

if not meson.is_subproject()
  subdir('examples')
  if get_option('tests')
    subdir('tests')
  endif
endif
