#!/usr/bin/env bash
# The action's first step: installs leaktrace under RUNNER_TEMP, and puts it on PATH. action.yml sets ACTION_*.
set -euo pipefail

fail() {
	echo "::error title=leaktrace::${1//[$'\r\n']/ }"
	exit 1
}

# Usage: unpack PATH_OR_URL
unpack() {
	local file=$1
	if [[ $1 =~ ^https?:// ]]; then
		file=$work/download
		command -v curl >/dev/null || fail "downloading $1 needs curl; install it in an earlier step"
		curl --fail --silent --show-error --location --retry 3 --output "$file" "$1" || fail "cannot download $1"
	fi
	[ -f "$file" ] || fail "the tarball $1 does not exist"
	if [ -n "$ACTION_SHA256" ]; then
		local actual
		actual=$(sha256sum <"$file" | cut -d ' ' -f 1)
		[ "$actual" = "${ACTION_SHA256,,}" ] || fail "$1 has the checksum $actual, not $ACTION_SHA256"
	fi
	mkdir "$prefix"
	if ! tar -xz --no-same-owner --strip-components 1 -C "$prefix" <"$file" || [ ! -x "$prefix/bin/leaktrace" ]; then
		fail "$1 is not a portable tarball of leaktrace; those are named leaktrace-VERSION-linux-ARCH.tar.gz"
	fi
}

build_from_source() {
	# shellcheck source=scripts/common.sh
	. "$GITHUB_ACTION_PATH/scripts/common.sh"
	echo "Building leaktrace; with the input 'release' or 'tarball' there is nothing to build."
	need_packages build &&
		quietly meson setup --prefix "$prefix" -Dtests=false "$work/build" "$GITHUB_ACTION_PATH" &&
		quietly meson install -C "$work/build"
}

[ "$(uname -s)" = Linux ] || fail "leaktrace runs only on Linux, and this runner has $(uname -s)"
work=$(mktemp -d "$RUNNER_TEMP/leaktrace.XXXXXX")
prefix=$work/prefix
# A checked program may become another user, and must still reach the library.
chmod 755 "$work"

if [ -n "$ACTION_TARBALL" ] && [ -n "$ACTION_RELEASE" ]; then
	fail "give the input 'tarball' or 'release', not both"
elif [ -n "$ACTION_TARBALL" ]; then
	unpack "$ACTION_TARBALL"
elif [ -n "$ACTION_RELEASE" ]; then
	[[ $ACTION_RELEASE =~ ^v?[0-9][0-9A-Za-z.+-]*$ ]] || fail "'$ACTION_RELEASE' is not a release's tag, such as v0.1.0"
	name=leaktrace-${ACTION_RELEASE#v}-linux-$(uname -m).tar.gz
	unpack "$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$ACTION_RELEASE/$name"
elif [ -n "$ACTION_SHA256" ]; then
	fail "the input 'sha256' needs 'tarball' or 'release'"
else
	build_from_source || fail "cannot build leaktrace; use the input 'release' or 'tarball'"
fi

"$prefix/bin/leaktrace" --version || fail "this leaktrace does not run here; it must be for $(uname -m) and glibc"
echo "$prefix/bin" >>"$GITHUB_PATH"
echo "prefix=$prefix" >>"$GITHUB_OUTPUT"
