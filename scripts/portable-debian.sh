# shellcheck shell=bash
# The libraries of the portable build that come from Debian. portable.sh sources this, and describes DIRECTORY.
# shellcheck disable=SC2154 # common.sh sets root

# shellcheck source=scripts/debian.sh
. "$root/scripts/debian.sh"

# The first release whose elfutils reads .dwp files.
debian_elfutils_suite=trixie

# Usage: debian_unpack ARCH DIRECTORY PACKAGE. Unpacks one of the system's own packages into debian/PACKAGE.
debian_unpack() {
	(cd "$2/debian" && debian_apt "$1" "$2/apt" download "$3" && dpkg-deb --extract "$3"_*.deb "$3")
}

# Usage: debian_note DIRECTORY SOURCE_PACKAGE VERSION LICENSE COPYRIGHT_FILE LIBRARY... Tells bundle.py their origin.
debian_note() {
	install -D -m 644 "$5" "$1/debian/origins/$2/copyright"
	printf '%s\n' "$3" "$4" "${@:6}" >"$1/debian/origins/$2.txt"
}

# Usage: debian_version DIRECTORY PACKAGE. The version of its source, which a rebuild does not change.
debian_version() {
	# shellcheck disable=SC2016 # dpkg expands it
	dpkg-deb --show --showformat '${source:Version}' "$1/debian/$2"_*.deb
}

# Usage: debian_describe DIRECTORY NAME VERSION CFLAGS LIBS. Writes a file for pkg-config.
debian_describe() {
	printf '%s\n' "Name: $2" "Description: $2" "Version: $3" "Cflags: $4" "Libs: $5" >"$1/debian/lib/pkgconfig/$2.pc"
}

# libiberty comes only as an archive. Its licence, the LGPL, asks that users can replace it.
debian_make_demangler() {
	local files=$2/debian/libiberty-dev/usr
	debian_unpack "$1" "$2" libiberty-dev
	cp -r "$files/include/libiberty" "$2/debian/include"
	"$2/gcc" -shared -o "$2/debian/lib/libiberty.so" -Wl,-soname,libiberty.so,-z,defs \
		-u cplus_demangle_v3 -u rust_demangle "$files/lib/$1-linux-gnu/libiberty.a"
	debian_note "$2" libiberty "$(debian_version "$2" libiberty-dev)" \
		'LGPL-2.1-or-later AND GPL-2.0-or-later WITH GCC-exception-2.0' "$files/share/doc/libiberty-dev/copyright" \
		libiberty.so
}

# conda-forge has GLib's glibconfig.h only in a package that needs Python. Debian's older headers suit its library too.
# The run path is for the program that makes the man page during the build.
debian_take_glib_headers() {
	local files=$2/debian/libglib2.0-dev/usr
	debian_unpack "$1" "$2" libglib2.0-dev
	debian_describe "$2" glib-2.0 "$(debian_version "$2" libglib2.0-dev)" \
		"-I$files/include/glib-2.0 -I$files/lib/$1-linux-gnu/glib-2.0/include" \
		"-l:libglib-2.0.so.0 -Wl,-rpath,$2/debian/lib:$2/conda/lib"
}

debian_take_jansson() {
	local version
	debian_unpack "$1" "$2" libjansson4
	debian_unpack "$1" "$2" libjansson-dev
	version=$(debian_version "$2" libjansson4)
	cp "$2/debian/libjansson4/usr/lib/$1-linux-gnu/libjansson.so.4" "$2/debian/lib"
	debian_describe "$2" jansson "$version" "-I$2/debian/libjansson-dev/usr/include" -l:libjansson.so.4
	debian_note "$2" jansson "$version" MIT "$2/debian/libjansson4/usr/share/doc/libjansson4/copyright" libjansson.so.4
}

# The dummy libdebuginfod is not built; asking for it makes libdw look for the system's.
debian_build_elfutils() (
	local part version
	echo "Building elfutils for $1" >&2
	debian_use_suite "$1" "$2/apt-source" deb-src "$debian_elfutils_suite"
	cd "$2/debian" || return
	quietly debian_apt "$1" "$2/apt-source" source elfutils
	cd elfutils-*/ || return
	version=$(dpkg-parsechangelog --show-field Version)
	PKG_CONFIG_LIBDIR=$2/conda/lib/pkgconfig quietly ./configure "--host=$1-linux-gnu" "--prefix=$2/debian" \
		--with-{zlib,bzlib,lzma,zstd} --enable-libdebuginfod=dummy --disable-{debuginfod,demangler,nls} \
		--disable-dependency-tracking "CC=$2/gcc" 'CFLAGS=-O2 -Wno-error'
	for part in lib libelf libcpu backends libebl libdwelf libdwfl libdw; do
		quietly make -C "$part" -j "$(nproc)" install
	done
	quietly make install-pkgincludeHEADERS
	"$1-linux-gnu-strip" --strip-unneeded "$2"/debian/lib/lib{dw,elf}.so.1
	debian_describe "$2" libelf "$version" '' -lelf
	debian_describe "$2" libdw "$version" '' -ldw
	debian_note "$2" elfutils "$version" 'LGPL-3.0-or-later OR GPL-2.0-or-later' debian/copyright libdw.so.1 libelf.so.1
)

# Usage: debian_libraries ARCH DIRECTORY. Fills debian/include and debian/lib with what conda/ lacks.
debian_libraries() {
	mkdir -p "$2"/debian/{include,lib/pkgconfig}
	# One unreachable source fails the update, and need not fail the download.
	debian_apt "$1" "$2/apt" update || true
	debian_make_demangler "$1" "$2"
	debian_take_glib_headers "$1" "$2"
	debian_take_jansson "$1" "$2"
	[ -e "$2/conda/lib/libdw.so.1" ] || debian_build_elfutils "$1" "$2"
}
