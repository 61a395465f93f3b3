"""What the build makes from the tables of options and commands: the man page, the completions, docs/options.md."""

import re
import shutil

import pytest

from harness import BUILD, ROOT

# Completes a line as readline would, which splits words at "=" too.
BASH_DRIVER = """
. /usr/share/bash-completion/bash_completion
. "$1"
COMP_LINE=$2 COMP_POINT=${#2}
read -ra COMP_WORDS <<<"${2//=/ = }"
[[ $2 != *' ' ]] || COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
compopt() { :; }
_leaktrace
printf '%s\\n' "${COMPREPLY[@]}"
"""

# zsh completes only in its line editor, so this types the line into a second shell, which logs every match.
ZSH_DRIVER = r"""
cat >setup.zsh <<END
fpath=(${(q)1:h} \$fpath)
autoload -U compinit && compinit -u -D
compadd() {
    local -a found
    (( \${@[(I)-[OAD]]} )) || { builtin compadd -O found "\$@"; print -rl -- \$found >>matches }
    builtin compadd "\$@"
}
finish() { zle complete-word; print FINI''SHED }
zle -N finish && bindkey '^I' finish
print REA''DY
END
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell '. ./setup.zsh'
zpty -r shell output '*READY*'
zpty -w -n shell "$2"$'\t'
zpty -r shell output '*FINISHED*'
cat matches
"""

SHELLS = {
    "bash": ("bash-completion/completions/leaktrace", ["-c", BASH_DRIVER, "bash"]),
    "zsh": ("zsh/site-functions/_leaktrace", ["-f", "-c", ZSH_DRIVER, "zsh"]),
    "fish": ("fish/vendor_completions.d/leaktrace.fish", ["-c", "source $argv[1]; complete -C $argv[2]"]),
}


@pytest.fixture(params=SHELLS)
def complete(request, leaktrace):
    """What a shell offers for the end of a line, without what stands before a comma or an equals sign."""
    script, arguments = SHELLS[request.param]
    if not shutil.which(request.param):
        pytest.skip(f"needs {request.param}")
    # With a directory of its own there already, fish does not start making completions from every man page.
    for directory in (".local/share", ".cache"):
        (leaktrace.directory / directory / "fish/generated_completions").mkdir(parents=True)
    env = {"HOME": leaktrace.directory, "TERM": "vt100", "PATH": f"{leaktrace.command.parent}:/usr/bin:/bin"}

    def offers(line):
        (leaktrace.directory / "matches").write_text("")
        result = leaktrace.native(request.param, *arguments, leaktrace.prefix / "share" / script, line, env=env)
        assert result.stderr == ""
        return {re.split("[,=]", offer.split("\t")[0].rstrip("= "))[-1] for offer in result.stdout.splitlines()} - {""}

    return offers


def commands_in_help(leaktrace):
    return set(re.findall(r"^  ([a-z]+) \S*[A-Z]*", leaktrace.tool("--help").stdout, re.MULTILINE))


def flags_in_help(leaktrace, command):
    return set(re.findall(r"^  (--[a-z-]+)", leaktrace.tool(command, "--help").stdout, re.MULTILINE))


def test_options_page_matches_the_tables():
    made = BUILD / "src/manual/options.md"
    assert (ROOT / "docs/options.md").read_text() == made.read_text(), f"out of date: cp {made} docs/"


def test_man_page_and_options_page_have_every_command_and_flag(leaktrace):
    page = leaktrace.prefix / "share/man/man1/leaktrace.1"
    checked = leaktrace.native("mandoc", "-T", "lint", "-W", "warning", page)
    assert (checked.status, checked.stdout) == (0, "")
    man = re.sub(".\b", "", leaktrace.native("mandoc", "-T", "ascii", page).stdout)
    markdown = (BUILD / "src/manual/options.md").read_text()
    commands = commands_in_help(leaktrace)
    assert {"run", "report", "tree"} <= commands
    for command in commands:
        assert f"\n       {command} " in man and f"| `{command} " in markdown
        for flag in flags_in_help(leaktrace, command):
            assert flag in man and f"`{flag}" in markdown
    assert "--fail-on KINDS, LEAKTRACE_FAIL_ON" in man
    assert "_judge" not in man + markdown and "@" not in man + markdown


def test_docs_name_only_variables_that_exist():
    sources = [BUILD / "src/manual/options.md", *ROOT.glob("include/*.h"), ROOT / "src/common/run_protocol.h"]
    known = {name for path in sources for name in re.findall(r"LEAKTRACE_[A-Z_]+", path.read_text())}
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        assert set(re.findall(r"LEAKTRACE_[A-Z_]+", page.read_text())) - known == set(), page


def test_shell_offers_the_commands(leaktrace, complete):
    assert complete("leaktrace ") == commands_in_help(leaktrace)


def test_shell_offers_the_flags_of_the_command(leaktrace, complete):
    extras = {"--help", "--no-github", "--no-enabled", "--no-default-suppressions"}
    for command in ("run", "tree"):
        assert complete(f"leaktrace {command} --") == flags_in_help(leaktrace, command) | extras


def test_shell_offers_values(leaktrace, complete):
    (leaktrace.directory / "old.baseline").touch()
    assert complete("leaktrace run --detail ") == {"totals", "summary", "all"}
    assert complete("leaktrace run --guard=u") == {"underflow"}
    assert complete("leaktrace report --fail-on definite,pos") == {"possible"}
    assert complete("leaktrace tree --measure sho") == {"short-lived"}
    assert complete("leaktrace run --baseline old") == {"old.baseline"}


def test_shell_leaves_the_program_to_its_own_completion(complete):
    assert "sha256sum" in complete("leaktrace run --depth 5 --quiet sha256")
    assert "sha256sum" in complete("leaktrace run --depth=5 -- sha256")
    assert "--fail-on" not in complete("leaktrace run true --fa")


def test_help_groups_commands_and_options_by_job(leaktrace):
    text = leaktrace.tool("--help").stdout
    groups = {heading: re.findall(r"^  (\S+)", rows, re.MULTILINE)
              for heading, rows in re.findall(r"^(\S.*):\n((?:  .*\n)+)", text, re.MULTILINE)}
    assert groups["Check a program"] == ["run", "explain", "inject"]
    assert groups["Known leaks"][:2] == ["--baseline", "--suppressions"]
    assert {name for names in groups.values() for name in names} >= flags_in_help(leaktrace, "baseline")
