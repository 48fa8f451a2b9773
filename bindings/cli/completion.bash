# Completion for stagecue. It asks the program for its commands and options, so it is never stale.
# shellcheck shell=bash

_stagecue_offer() { mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$word"); }

_stagecue() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]}
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _stagecue_offer -W "--help --version $("$program" --help | awk '/^  [a-z]/ { print $1 }')"
    elif [[ $previous == --master ]]; then
        _stagecue_offer -W "local local-cluster tcp ssh slurm k8s yarn"
    elif [[ $previous == --conf ]]; then
        _stagecue_offer -S = -W "$("$program" settings | grep -oE '\b(spark|stagecue)\.[A-Za-z.]*[a-z]')"
        compopt -o nospace 2>/dev/null
    elif [[ $word == -* ]]; then
        _stagecue_offer -W "--help $("$program" "$command" --help |
            sed '/^$/q' | grep -oE -- '--[a-z-]+')"
    elif [[ $previous == --* && $previous =~ -(file|plugin|state)$ ]]; then
        return # Any file will do, and the shell offers those.
    elif [[ $command == run ]]; then
        compopt -o filenames 2>/dev/null
        _stagecue_offer -d
        _stagecue_offer -f -X '!*.yaml'
        _stagecue_offer -f -X '!*.yml'
    elif [[ $command =~ ^(status|why|cancel)$ ]]; then
        _stagecue_offer -W "$("$program" status 2>/dev/null | awk '$1 ~ /^[0-9]+$/ { print $1 }')"
    fi
}

complete -o default -F _stagecue stagecue
