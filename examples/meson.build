# Unoptimised, as a program under development would be.
executable('leaky', 'leaky.c', override_options: ['optimization=0', 'debug=true'])
executable('annotated', 'annotated.c', include_directories: public_headers, override_options: ['optimization=0', 'debug=true'])

check_library = dependency('check', required: false)
if get_option('tests') and check_library.found()
  executable('check_fixture', 'check_fixture.c', include_directories: public_headers, dependencies: check_library)
endif

if get_option('tests') and not meson.is_cross_build() and add_languages('cpp', native: false, required: false)
  googletest_library = dependency('gtest_main', required: false)
  if googletest_library.found()
    executable('googletest', 'googletest.cpp', include_directories: public_headers, dependencies: googletest_library)
  endif
endif
