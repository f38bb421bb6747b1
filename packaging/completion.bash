# Bash completion for zcache and zcached. It takes its words from --help, and calls no node.
# shellcheck shell=bash

_zcache() {
    local program=${1/#\~/$HOME} current=$2 previous=$3
    local help more word before='' command=() choices=''
    help=$("$program" --help 2>/dev/null) || return

    # A word that continues a command's name has a row in the help so far, and is no option's value.
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ $word == [a-z]* && $help == *$'\nCommands:'*$'\n  '"${command[*]}${command[*]:+ }$word "* ]] &&
            ! [[ $before == --* && $help =~ $'\n  '"$before "[A-Z] ]] &&
            more=$("$program" help "${command[@]}" "$word" 2>/dev/null); then
            command+=("$word")
            help=$more
        fi
        before=$word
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
