# shellcheck shell=bash
# Builds leaktrace so that it runs on glibc 2.28 and newer with nothing else installed. Source common.sh first.
# ARCH is x86_64 or aarch64. All that belongs to one lies under $build/portable/ARCH:
#   conda         conda-forge's packages: glibc 2.28, and most of the command's libraries
#   sysroot       a link to that glibc
#   debian        the libraries that come from Debian
#   gcc, g++      compilers that use only these
#   machine.ini   Meson's machine file
#   meson         Meson's build tree
#   prefix        the result
# shellcheck disable=SC2154 # common.sh sets root and build

portable_glibc=2.28

portable_directory() {
	echo "$build/portable/$1"
}

portable_debian_architecture() {
	case $1 in
	x86_64) echo amd64 ;;
	aarch64) echo arm64 ;;
	*)
		echo "Unknown architecture '$1'; use x86_64 or aarch64." >&2
		return 1
		;;
	esac
}

# Usage: portable_apt ARCH ARGUMENTS. Apt keeps its state in the build tree, so the system stays as it is.
portable_apt() {
	local state architecture
	state=$(portable_directory "$1")/apt architecture=$(portable_debian_architecture "$1")
	mkdir -p "$state/lists/partial" "$state/archives/partial"
	touch "$state/status"
	apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" -o Debug::NoLocking=1 \
		-o "APT::Sandbox::User=$(id -un)" -o "Dir::State=$state" -o "Dir::State::status=$state/status" \
		-o "Dir::Cache=$state" "${@:2}"
}

portable_fetch_conda() {
	local directory platform=linux-${1/x86_64/64} packages=(libglib zlib zstd liblzma-devel bzip2)
	directory=$(portable_directory "$1")
	if ! command -v micromamba >/dev/null; then
		echo "The portable build takes glibc $portable_glibc from conda-forge; put micromamba on PATH." >&2
		return 1
	fi
	[ "$1" != x86_64 ] || packages+=('elfutils>=0.191' jansson)
	quietly micromamba create --yes --prefix "$directory/conda" --platform "$platform" --override-channels \
		--channel conda-forge "sysroot_$platform=$portable_glibc" "${packages[@]}"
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

# Usage: portable_unpack ARCH PACKAGE. Unpacks one of the system's own packages into debian/PACKAGE.
portable_unpack() {
	local directory
	directory=$(portable_directory "$1")/debian
	(cd "$directory" && portable_apt "$1" download "$2" && dpkg-deb --extract "$2"_*.deb "$2")
}

# libiberty comes only as an archive. Its licence, the LGPL, asks that users can replace it.
portable_make_demangler() {
	local directory
	directory=$(portable_directory "$1")
	portable_unpack "$1" libiberty-dev
	cp -r "$directory/debian/libiberty-dev/usr/include/libiberty" "$directory/debian/include"
	"$directory/gcc" -shared -o "$directory/debian/lib/libiberty.so" -Wl,-soname,libiberty.so,-z,defs \
		-u cplus_demangle_v3 -u rust_demangle "$directory/debian/libiberty-dev/usr/lib/$1-linux-gnu/libiberty.a"
}

# conda-forge has GLib's glibconfig.h only in a package that needs Python. Debian's older headers suit its library too.
# The run path is for the program that makes the man page during the build.
portable_take_glib_headers() {
	local debian
	debian=$(portable_directory "$1")/debian
	portable_unpack "$1" libglib2.0-dev
	cat >"$debian/lib/pkgconfig/glib-2.0.pc" <<-END
		prefix=$debian/libglib2.0-dev/usr
		Name: GLib
		Description: Debian's headers with conda-forge's library
		Version: $(dpkg-deb --field "$debian"/libglib2.0-dev_*.deb Version)
		Cflags: -I\${prefix}/include/glib-2.0 -I\${prefix}/lib/$1-linux-gnu/glib-2.0/include
		Libs: -l:libglib-2.0.so.0 -Wl,-rpath,$debian/lib:$(portable_directory "$1")/conda/lib
	END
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
	portable_debian_architecture "$1" >/dev/null
	directory=$(portable_directory "$1")
	need_packages build portable
	[ "$1" = "$(uname -m)" ] || need_packages cross
	[ ! -f "$directory/machine.ini" ] || return 0

	echo "Fetching glibc $portable_glibc and the libraries for $1 into $directory" >&2
	rm -rf "$directory"
	mkdir -p "$directory"/debian/{include,lib/pkgconfig}
	portable_fetch_conda "$1"
	portable_make_compilers "$1"
	# One unreachable source fails the update, and need not fail the download.
	portable_apt "$1" update || true
	portable_make_demangler "$1"
	portable_take_glib_headers "$1"
	portable_write_machine_file "$1"
}

# Usage: portable_bundle ARCH FILE. Copies the libraries that FILE needs, and those that they need, but not glibc's.
portable_bundle() {
	local directory name copy
	directory=$(portable_directory "$1")
	for name in $(patchelf --print-needed "$2"); do
		copy=$directory/prefix/lib/leaktrace/$name
		if [ -e "$copy" ] || [ -e "$directory/sysroot/lib64/$name" ]; then
			continue
		elif [ -e "$directory/debian/lib/$name" ]; then
			install -D "$directory/debian/lib/$name" "$copy"
		else
			install -D "$directory/conda/lib/$name" "$copy"
		fi
		portable_bundle "$1" "$copy"
	done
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
	quietly meson install -C "$directory/meson" --no-rebuild --destdir "$directory/prefix"
	portable_bundle "$1" "$directory/prefix/bin/leaktrace"
	# Unlike DT_RUNPATH, DT_RPATH comes before LD_LIBRARY_PATH, which is set for the checked program.
	# shellcheck disable=SC2016 # the loader expands it
	patchelf --force-rpath --set-rpath '$ORIGIN/../lib/leaktrace' "$directory/prefix/bin/leaktrace"
}
