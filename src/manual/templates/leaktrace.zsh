#compdef leaktrace

local command=$words[2]
local -a subcommands flags
local -A operands

# @COMMANDS@

if (( CURRENT == 2 )) && [[ $PREFIX != [-./~]* ]]; then
	_describe command subcommands
	return
fi
if (( $+operands[$command] )); then
	shift words
	(( CURRENT-- ))
else
	command=run
fi

flags=('--help[Show the flags]' '*-o[The same as --output]:FILES:_files')
# @SPELLINGS@
# @FLAGS@

case $operands[$command] in
command) _arguments -S $flags '(-)1:program: _command_names -e' '*::argument: _normal' ;;
process) _arguments -S $flags '1:process:_pids' '*:file:_files' ;;
*) _arguments -S $flags '*:file:_files' ;;
esac
