project(
  'leaktrace',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')

# The library and the command find each other by these paths, relative to their own.
bindir = get_option('prefix') / get_option('bindir')
libdir = get_option('prefix') / get_option('libdir')
realpath = find_program('realpath')
bindir_from_libdir = run_command(realpath, '-ms', '--relative-to', libdir, bindir, check: true).stdout().strip()
libdir_from_bindir = run_command(realpath, '-ms', '--relative-to', bindir, libdir, check: true).stdout().strip()

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DLEAKTRACE_VERSION="@0@"'.format(meson.project_version()),
  '-DBINDIR_FROM_LIBDIR="@0@"'.format(bindir_from_libdir),
  '-DLIBDIR_FROM_BINDIR="@0@"'.format(libdir_from_bindir),
  '-Wshadow',
  '-Wmissing-prototypes',
  '-Wstrict-prototypes',
  '-Wno-missing-field-initializers',
  language: 'c',
)

source_root = include_directories('src')
public_headers = include_directories('include')

install_headers('include/leaktrace.h')

subdir('src/common')
subdir('src/runtime')
subdir('src/tool')
subdir('examples')
if get_option('tests')
  subdir('tests')
endif
