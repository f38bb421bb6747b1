# Bash completion for zcache and zcached. It takes its words from --help, and calls no node.
# shellcheck shell=bash

_zcache() {
    local program=${1/#\~/$HOME} current=$2 previous=$3
    local help more word command=() choices=
    help=$("$program" --help 2>/dev/null) || return

    # A word that continues a command's name has a row in the help so far. Others are arguments.
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $help == *$'\n  '"${command[*]}${command[*]:+ }$word "* && $word == [a-z]* ]] || continue
        more=$("$program" "${command[@]}" "$word" --help 2>/dev/null) || continue
        command+=("$word")
        help=$more
    done

    COMPREPLY=()
    if [[ $previous == --* && $help =~ $'\n  '"$previous "([A-Z]+) ]]; then
        [[ ${BASH_REMATCH[1]} == FILE || ${BASH_REMATCH[1]} == FOLDER ]] && compopt -o default
        return
    elif [[ $current == -* || $program == *zcached ]]; then
        choices=$(grep '^  --' <<<"$help" | grep -oE '(^ |,) --[a-z0-9-]+' | tr -d ,)
    elif [[ $help == *$'\nCommands:'* ]]; then
        choices=$(awk -v at=$((${#command[@]} + 1)) '/^Commands:/, /^$/ { if (/^ /) print $at }' <<<"$help")
    elif [[ ${help%%$'\n'*} == *FILE* ]]; then
        compopt -o default
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current" | sort -u)
}

complete -F _zcache zcache zcached
