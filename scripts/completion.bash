# shellcheck shell=bash
# Completes orderq's programs from their own --help, so there is no second list of commands to keep.

_orderq() {
    local program=$1 current=$2 previous=$3 words=() word commands next
    COMPREPLY=()
    [[ $previous != --config ]] || return 0

    # Of the words typed so far, those that name a command; and the words that may go on to name one.
    commands=$("$program" --help 2>/dev/null | sed -n '/^Commands/,/^$/ s/^  \([a-z]\+\( [a-z]\+\)\?\).*/\1 /p')
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ $'\n'$commands == *$'\n'"${words[*]}${words[*]:+ }$word "* ]]; then
            words+=("$word")
        fi
    done
    if [[ $current == -* ]]; then
        next=$("$program" "${words[@]}" --help 2>/dev/null | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p')
    else
        next=$(sed -n "s/^${words[*]}${words[*]:+ }\([a-z]\+\) .*/\1/p" <<<"$commands" | sort --unique)
    fi
    mapfile -t COMPREPLY < <(compgen -W "$next" -- "$current")
}

complete -o default -F _orderq orderq-admin orderq-producer orderq-worker
