#!/bin/sh
# usage: manual-page.sh PROGRAM
# Writes a manual page: what NAME.man says, with the program's own help in place of its line .HELP.
set -eu

program=$1
here=$(dirname "$0")
page=$here/$(basename "$program").man

echo ".TH $(basename "$program" | tr '[:lower:]' '[:upper:]') 1 \"\" \"$("$program" --version)\""
printf '.nr HY 0\n.nh\n.ad l\n' # flags must not be hyphenated
sed '/^\.HELP$/,$d' "$page"
"$program" --help | awk -f "$here/manual-page.awk"
"$program" --help | sed -En '/^Commands:/,/^$/s/^  ([a-z-]+( [a-z]+)?) .*/\1/p' |
    while read -r command; do
        # shellcheck disable=SC2086 # a command may have two words
        "$program" help $command | awk -v command="$command" -f "$here/manual-page.awk"
    done
sed '1,/^\.HELP$/d' "$page"
