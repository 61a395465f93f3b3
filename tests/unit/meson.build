check_dependency = dependency('check')

# A test program that defines unit_suite() gets its main() from this.
unit_main = declare_dependency(
  sources: 'main.c',
  include_directories: [source_root, include_directories('.')],
  dependencies: check_dependency,
)

foreach folder : ['common', 'run', 'runtime', 'tool']
  subdir(folder)
endforeach
