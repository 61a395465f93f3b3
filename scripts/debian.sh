# shellcheck shell=bash
# Fetches Debian's packages for any architecture or suite. ARCH is x86_64 or aarch64. Apt keeps its state in the folder
# STATE, so the system stays as it is.

debian_architecture() {
	case $1 in
	x86_64) echo amd64 ;;
	aarch64) echo arm64 ;;
	*)
		echo "Unknown architecture '$1'; use x86_64 or aarch64." >&2
		return 1
		;;
	esac
}

# Usage: debian_apt ARCH STATE ARGUMENTS. It uses the system's sources, unless debian_use_suite has chosen others.
debian_apt() {
	local state=$2 architecture sources=()
	architecture=$(debian_architecture "$1")
	mkdir -p "$state/lists/partial" "$state/archives/partial"
	touch "$state/status"
	[ ! -f "$state/sources.list" ] || sources=(-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-)
	apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" -o Debug::NoLocking=1 \
		-o "APT::Sandbox::User=$(id -un)" -o "Dir::State=$state" -o "Dir::State::status=$state/status" \
		-o "Dir::Cache=$state" -o Acquire::Languages=none "${sources[@]}" "${@:3}"
}

# Usage: debian_use_suite ARCH STATE deb|deb-src SUITE. Takes that suite from the system's own mirror of Debian.
debian_use_suite() {
	local mirror
	# shellcheck disable=SC2016 # apt expands it
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	if [ -z "$mirror" ]; then
		echo "Apt knows no mirror of Debian. Run this on Debian, after apt-get update." >&2
		return 1
	fi
	mkdir -p "$2"
	echo "$3 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $4 main" >"$2/sources.list"
	debian_apt "$1" "$2" update
}

# Usage: debian_move_root UNPACKED PLACE. Moves unpacked packages to their place, with absolute links that stay inside it.
debian_move_root() {
	local link
	while read -r link; do
		ln -sfn "$2$(readlink "$link")" "$link"
	done < <(find "$1" -lname '/*')
	mv "$1" "$2"
}
