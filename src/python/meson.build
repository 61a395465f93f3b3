# The pytest plugin. The build tree has a copy, so that it can be used without being installed.
plugin_directory = get_option('libdir') / 'leaktrace/python'
configure_file(input: 'pytest_leaktrace.py', output: '@PLAINNAME@', copy: true, install_dir: plugin_directory)
subdir('pytest_leaktrace.dist-info')
