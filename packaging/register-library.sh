#!/bin/sh
# Run by `meson install` with the library's directory. The loader finds a bare LD_PRELOAD=libleaktrace.so under
# /usr/local only through its cache, and runs the program unchecked if it finds nothing.
set -eu
libdir=$1
PATH=$PATH:/usr/sbin:/sbin

[ -z "${DESTDIR:-}" ] || exit 0
if [ "$(id -u)" -eq 0 ] && ldconfig -N -X -v 2>/dev/null | grep -qF "$libdir:"; then
	ldconfig || true
fi
found=$(LD_TRACE_LOADED_OBJECTS=1 LD_PRELOAD=libleaktrace.so /bin/sh 2>/dev/null </dev/null |
	sed -n 's/.*libleaktrace\.so => \(.*\) (0x.*/\1/p')
advice="Use leaktrace run, or LD_PRELOAD=$libdir/libleaktrace.so"
if [ -z "$found" ]; then
	echo "The loader does not search $libdir. $advice"
elif [ "$(realpath "$found")" != "$(realpath "$libdir/libleaktrace.so")" ]; then
	echo "The loader finds another leaktrace first, $found. $advice"
fi
