# Packs the portable prefix as it is. scripts/package defines the portable_* macros.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w9.gzdio
%global _buildhost localhost

Name: leaktrace
Version: %{portable_version}
Release: 1
Summary: Leak checker for any dynamically linked program
License: %{portable_license}
# The bundled libraries must not satisfy the needs of other packages.
AutoReqProv: no
Requires: libc.so.6(GLIBC_%{portable_glibc})(64bit)
Suggests: jemalloc, libunwind, elfutils-debuginfod-client

%description
leaktrace is preloaded into a program, records the stack of every allocation,
and reports at exit which blocks were lost. It needs no recompiling, follows
whole process trees, and fails a CI job on new leaks and bad frees.

# The command looks for its libraries in ../lib; the loader, pkg-config and CMake look in lib64.
%install
mkdir -p %{buildroot}/usr/lib64
cp -a '%{portable_prefix}'/. %{buildroot}/usr
mv %{buildroot}/usr/lib/pkgconfig %{buildroot}/usr/lib/cmake %{buildroot}/usr/lib64
ln -s ../lib/libleaktrace.so %{buildroot}/usr/lib64

%files
/usr/bin/leaktrace
/usr/include/leaktrace.h
/usr/lib/leaktrace
/usr/lib/libleaktrace.so
/usr/lib64/cmake/leaktrace
/usr/lib64/libleaktrace.so
/usr/lib64/pkgconfig/leaktrace.pc
/usr/share/bash-completion/completions/leaktrace
/usr/share/fish/vendor_completions.d/leaktrace.fish
/usr/share/zsh/site-functions/_leaktrace
%doc /usr/share/doc/leaktrace
%doc /usr/share/man/man1/leaktrace.1
%license /usr/share/licenses/leaktrace
