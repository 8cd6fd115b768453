# Bash completion for h5concat. Options and presets come from the program's own help.
# shellcheck shell=bash

_h5concat() {
    local program=$1 word=$2 previous=$3 help choices=
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $word != = ]] || word=
    help=$("$program" --help 2>/dev/null)

    if [[ $previous == --rules ]]; then
        choices="none $(sed -n 's/^Presets://p' <<<"$help")"
    elif [[ $previous == --codec ]]; then
        choices=$(sed -n 's/.* --codec=[^ ]* *//p' <<<"$help" | tr -d ,)
    elif [[ $word == -* ]]; then
        choices=$(sed -n 's/^ .\{5\}\(--[a-z0-9-]*\).*/\1/p' <<<"$help")
    elif [[ $previous == --* ]]; then
        choices=$(sed -n "s/.* $previous=\([a-z]*|[a-z|]*\).*/\1/p" <<<"$help" | tr '|' ' ')
    elif ((COMP_CWORD == 1)); then
        choices=$(sed -n 's/^ \{7\}h5concat \([a-z]*\).*/\1/p' <<<"$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _h5concat h5concat
