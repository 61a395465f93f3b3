# Completion of leaktrace for fish.

set -g __leaktrace_valued -o

# Prints the program that `leaktrace run` is to check and its arguments so far. Fails if there is none yet.
function __leaktrace_program
    set -l words (commandline -opc)
    test "$words[2]" = run; or return 1
    set -e words[1..2]
    while string match -q -- '-*' "$words[1]"
        contains -- $words[1] $__leaktrace_valued; and set -e words[2]
        set -e words[1]
    end
    set -q words[1]; and printf '%s\n' $words
end

# Whether leaktrace's own flags may stand here: after any command, or after the one that is named.
function __leaktrace_takes_flags -a name
    set -l words (commandline -opc)
    test -z "$name" -o "$words[2]" = "$name"; and not __leaktrace_program >/dev/null
end

function __leaktrace_complete_program
    set -l words (string escape -- (__leaktrace_program)) (commandline -ct)
    string match -q -- '-*' "$words[1]"; or complete -C "$words"
end

function __leaktrace_add_command -a name operand summary
    complete -c leaktrace -n 'test (count (commandline -opc)) -eq 1' -f -a $name -d $summary
    switch $operand
        case command
            complete -c leaktrace -n "__fish_seen_subcommand_from $name" -f -a '(__leaktrace_complete_program)'
        case process
            complete -c leaktrace -n "__leaktrace_takes_flags $name" -f -a '(__fish_complete_pids)'
    end
end

# @COMMANDS@

complete -c leaktrace -n __leaktrace_takes_flags -l help -d 'Show the flags'
# @SPELLINGS@
# @FLAGS@
