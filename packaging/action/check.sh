#!/usr/bin/env bash
# The action's second step: runs the commands under leaktrace, and ends with its status. action.yml sets ACTION_*.
set -euo pipefail

work=$(mktemp -d "$RUNNER_TEMP/leaktrace.XXXXXX")
reports=$work/reports
declare -A files=([text]=leaks.txt [json]=leaks.json [sarif]=leaks.sarif [junit]=leaks.junit.xml)

# Prints the words of the options, each followed by a NUL. xargs knows quotes, and runs nothing that is in them.
split_options() {
	xargs --no-run-if-empty printf '%s\0' <<<"$ACTION_OPTIONS" && return
	echo "::error title=leaktrace::the input 'options' has a quote that is not closed" >&2
	return 125
}

check() {
	local options file
	split_options >"$work/options" || return
	mapfile -d '' options <"$work/options"
	for file in "${files[@]}"; do
		options+=(--output "$reports/$file")
	done
	printf '%s\n' "$ACTION_RUN" >"$work/commands"
	"$ACTION_PREFIX/bin/leaktrace" run "${options[@]}" -- bash --noprofile --norc -eo pipefail "$work/commands" || return
	[ ! -f "$reports/leaks.json" ] || return 0
	# A word that is no option, as in `--quiet true`, was taken for the command.
	echo "::error title=leaktrace::the commands were not checked; the input 'options' may have only options and their values" >&2
	return 125
}

mkdir "$reports"
status=0 verdict=
check || status=$?

# The report's own fields are indented by one blank.
[ ! -f "$reports/leaks.json" ] || verdict=$(sed -n 's/^ "verdict": "\([a-z]*\)".*/\1/p' "$reports/leaks.json")
{
	echo "verdict=${verdict:-unchecked}"
	echo "exit-code=$status"
	echo "reports=$reports"
	for name in "${!files[@]}"; do
		[ ! -f "$reports/${files[$name]}" ] || echo "$name=$reports/${files[$name]}"
	done
} >>"$GITHUB_OUTPUT"
exit "$status"
