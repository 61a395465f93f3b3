# shellcheck shell=bash
# Builds leaktrace so that it runs on glibc 2.28 and newer with nothing else installed. Source common.sh first.
# ARCH is x86_64 or aarch64. All that belongs to one lies under $build/portable/ARCH:
#   conda         conda-forge's packages: glibc 2.28, and most of the command's libraries
#   packages      the same as they were published, with their licences
#   sysroot       a link to that glibc
#   debian        the libraries that come from Debian
#   gcc, g++      compilers that use only these; g++ has no C++ library
#   machine.ini   Meson's machine file
#   meson         Meson's build tree
#   prefix        the result
# shellcheck disable=SC2154 # common.sh sets root and build

# shellcheck source=scripts/portable-debian.sh
. "$root/scripts/portable-debian.sh"

portable_glibc=2.28

portable_directory() {
	echo "$build/portable/$1"
}

portable_fetch_conda() {
	local directory platform=linux-${1/x86_64/64} packages=(libglib zlib zstd liblzma-devel bzip2)
	directory=$(portable_directory "$1")
	if ! command -v micromamba >/dev/null; then
		echo "The portable build takes glibc $portable_glibc from conda-forge; put micromamba on PATH." >&2
		return 1
	fi
	[ "$1" != x86_64 ] || packages+=('elfutils>=0.191')
	CONDA_PKGS_DIRS=$directory/packages quietly micromamba create --yes --prefix "$directory/conda" \
		--platform "$platform" --override-channels --channel conda-forge "sysroot_$platform=$portable_glibc" "${packages[@]}"
	ln -sfn "conda/$1-conda-linux-gnu/sysroot" "$directory/sysroot"
}

# Debian's compilers search their own glibc even with --sysroot, so every directory is named.
portable_make_compilers() {
	local directory sysroot name
	directory=$(portable_directory "$1") sysroot=$(portable_directory "$1")/sysroot
	for name in gcc g++; do
		{
			printf '#!/bin/sh\nexec'
			printf ' %q' "$1-linux-gnu-$name" "--sysroot=$sysroot" -nostdinc \
				-isystem "$("$1-linux-gnu-gcc" -print-file-name=include)" -isystem "$sysroot/usr/include" \
				-idirafter "$directory/debian/include" -idirafter "$directory/conda/include" \
				"-B$sysroot/usr/lib64" "-L$sysroot/usr/lib64" "-L$sysroot/lib64" \
				"-L$directory/debian/lib" "-L$directory/conda/lib" \
				"-Wl,-rpath-link,$sysroot/lib64:$directory/debian/lib:$directory/conda/lib"
			printf ' "$@"\n'
		} >"$directory/$name"
		chmod +x "$directory/$name"
	done
}

# A cross file even for this machine, so that Meson looks for nothing on the system.
portable_write_machine_file() {
	local directory wrapper=()
	directory=$(portable_directory "$1")
	wrapper=("$directory/sysroot"/lib64/ld-linux-*.so.[12] --library-path
		"$directory/sysroot/lib64:$directory/debian/lib:$directory/conda/lib")
	[ "$1" = "$(uname -m)" ] || wrapper=("qemu-$1-static" "${wrapper[@]}")
	cat >"$directory/machine.ini" <<-END
		[binaries]
		c = '$directory/gcc'
		cpp = '$directory/g++'
		ar = '$1-linux-gnu-ar'
		strip = '$1-linux-gnu-strip'
		pkgconfig = 'pkg-config'
		exe_wrapper = [$(printf "'%s', " "${wrapper[@]}")]
		[properties]
		pkg_config_libdir = ['$directory/debian/lib/pkgconfig', '$directory/conda/lib/pkgconfig']
		needs_exe_wrapper = true
		[host_machine]
		system = 'linux'
		cpu_family = '$1'
		cpu = '$1'
		endian = 'little'
	END
}

# Usage: portable_environment ARCH. Fetches the libraries, and writes the compilers and the machine file, once.
portable_environment() {
	local directory
	debian_architecture "$1" >/dev/null
	directory=$(portable_directory "$1")
	if [[ $directory == *[[:space:]]* ]]; then
		echo "The portable build cannot be made in $build, which has a blank in its path; set BUILD_DIR." >&2
		return 1
	fi
	need_packages build portable
	[ "$1" = "$(uname -m)" ] || need_packages cross
	[ ! -f "$directory/machine.ini" ] || return 0

	echo "Fetching glibc $portable_glibc and the libraries for $1 into $directory" >&2
	rm -rf "$directory"
	mkdir -p "$directory"
	portable_fetch_conda "$1"
	portable_make_compilers "$1"
	debian_libraries "$1" "$directory"
	portable_write_machine_file "$1"
}

# Usage: portable_prefix ARCH. Builds leaktrace, and installs it with its libraries in $(portable_directory ARCH)/prefix.
portable_prefix() {
	local directory
	portable_environment "$1"
	directory=$(portable_directory "$1")
	[ -f "$directory/meson/build.ninja" ] ||
		quietly meson setup --cross-file "$directory/machine.ini" --prefix / -Dtests=false "$directory/meson" "$root"
	quietly ninja -C "$directory/meson"
	rm -rf "$directory/prefix"
	quietly meson install -C "$directory/meson" --no-rebuild --strip --destdir "$directory/prefix"
	"$python" "$root/scripts/bundle.py" "$directory"
	# Unlike DT_RUNPATH, DT_RPATH comes before LD_LIBRARY_PATH, which is set for the checked program.
	# shellcheck disable=SC2016 # the loader expands it
	patchelf --force-rpath --set-rpath '$ORIGIN/../lib/leaktrace' "$directory/prefix/bin/leaktrace"
}
