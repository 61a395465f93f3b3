# shellcheck shell=bash
# What the scripts share: the Debian packages that they need, and the build. BUILD_DIR names another build tree.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${BUILD_DIR:-$root/build}")

# Debian's own Python, which sees Debian's python3-* packages whatever else is on PATH.
python=/usr/bin/python3
[ -x "$python" ] || python=python3
export python PYTHONDONTWRITEBYTECODE=1

# Prints the packages of the named groups in packages.txt.
packages_of() {
	local group
	for group; do
		sed -n "s/^$group: *//p" "$root/scripts/packages.txt"
	done | tr ' ' '\n' | sort -u
}

is_installed() {
	dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

# Installs what is missing of the named groups, or names it and fails.
need_packages() {
	local package missing=() as_root=()
	if ! command -v dpkg-query >/dev/null; then
		echo "This system has no dpkg. If the build fails, install its equivalents of: $(packages_of "$@" | xargs)" >&2
		return
	fi
	for package in $(packages_of "$@"); do
		is_installed "$package" || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0

	if [ "$(id -u)" -ne 0 ]; then
		as_root=(sudo)
		[ -t 0 ] || as_root+=(--non-interactive)
	fi
	echo "Installing ${missing[*]}" >&2
	local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
	# One unreachable source fails the update, and need not fail the installation.
	"${apt[@]}" update >&2 || true
	"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null && return
	echo "Could not install them. As root, run: apt-get install ${missing[*]}" >&2
	return 1
}

# Runs a command, and shows its output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) && return
	echo "$output" >&2
	return 1
}

# Builds the named Ninja targets.
build_project() {
	if [ ! -f "$build/build.ninja" ]; then
		echo "Building in $build" >&2
		quietly meson setup "$build" "$root"
	fi
	quietly ninja -C "$build" "$@"
}
