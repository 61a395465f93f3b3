# shellcheck shell=bash
# Completion of leaktrace for bash-completion.

# Each command, with what its operands are.
declare -gA _leaktrace_commands=(
	# @COMMANDS@
)

# Each flag after the command that has it, with what its value is.
declare -gA _leaktrace_flags=(
	['any --help']=none
	# @SPELLINGS@
	# @FLAGS@
)

# Sets `value` to what follows a flag of `command`.
_leaktrace_value_of() {
	value=${_leaktrace_flags["$command $1"]:-${_leaktrace_flags["any $1"]:-none}}
}

_leaktrace_offer() {
	mapfile -t COMPREPLY < <(compgen "$@")
}

_leaktrace_complete_value() {
	case $1 in
	file) _filedir ;;
	directory) _filedir -d ;;
	process) _leaktrace_offer -W "$(cd /proc && echo [0-9]*)" -- "$cur" ;;
	word\ *) _leaktrace_offer -W "${1#* }" -- "$cur" ;;
	words\ *) _leaktrace_offer -P "${cur%"${cur##*,}"}" -W "${1#* }" -- "${cur##*,}" ;;
	esac
}

_leaktrace_complete_flag() {
	local key names=()
	for key in "${!_leaktrace_flags[@]}"; do
		[[ $key == "any "* || $key == "$command "* ]] && names+=("${key#* }")
	done
	_leaktrace_offer -W "${names[*]}" -- "$cur"
}

# Sets `start` to where the checked program stands in COMP_WORDS, in which `=` is a word of its own.
_leaktrace_find_program() {
	local value
	for (( ; start < COMP_CWORD; start++)); do
		case ${COMP_WORDS[start]} in
		--) ((++start)) && return ;;
		= | -o) ((start++)) ;;
		-*)
			_leaktrace_value_of "${COMP_WORDS[start]}"
			[[ $value == none || ${COMP_WORDS[start + 1]} == = ]] || ((start++))
			;;
		*) return ;;
		esac
	done
	[[ $start -eq $COMP_CWORD && ${COMP_WORDS[start]} != [-=]* ]]
}

_leaktrace() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split
	_init_completion -s || return

	local command=${words[1]} start=2 value
	if [[ $cword -eq 1 && $cur != [-./~]* ]]; then
		_leaktrace_offer -W "${!_leaktrace_commands[*]}" -- "$cur"
		return
	fi
	[[ -n $command && -n ${_leaktrace_commands[$command]:-} ]] || command=run start=1

	_leaktrace_value_of "${prev/#-o/--output}"
	if [[ ${_leaktrace_commands[$command]} == command ]] && _leaktrace_find_program; then
		_command_offset "$start"
	elif [[ $value != none ]]; then
		_leaktrace_complete_value "$value"
	elif [[ $cur == -* ]]; then
		_leaktrace_complete_flag
	else
		_leaktrace_complete_value "${_leaktrace_commands[$command]}"
	fi
} && complete -F _leaktrace leaktrace
