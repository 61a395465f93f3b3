# shellcheck shell=bash
# Runs arm64 programs under qemu-user. Source common.sh first.
# shellcheck disable=SC2154 # common.sh sets build

# Programs start programs, so the kernel itself has to hand arm64 files to qemu. Since Linux 6.7 a user namespace can
# arrange that for itself alone.
register_qemu() {
	local magic='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
	local mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
	mkdir -p "$build/binfmt"
	if ! mount -t binfmt_misc none "$build/binfmt"; then
		echo "This kernel cannot run arm64 programs for one user alone; install binfmt-support." >&2
		return 1
	fi
	echo ":arm64:M::$magic:$mask:$(command -v qemu-aarch64-static):PF" >"$build/binfmt/register"
}
