# shellcheck shell=bash
# Completion for pt2db. The options are read from its --help, so they are those of the installed version.

_pt2db_add() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@")
}

_pt2db() {
    local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]}
    COMPREPLY=()

    # Bash makes three words of --option=value.
    if [[ $word == = ]]; then
        word=
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    case $previous in
    --symfs | --buildid-dir | --guestmount)
        _pt2db_add -d -- "$word"
        return
        ;;
    --format)
        _pt2db_add -W 'table csv json' -- "$word"
        return
        ;;
    --by)
        _pt2db_add -W 'time cpu-time instructions branches' -- "$word"
        return
        ;;
    -j | --jobs | -C | --cpu | -c | --comms | --pid | --tid | --time | --shard | --call | --min-ns | --function | \
        --until | --around | --max-slices | --event)
        return
        ;;
    esac

    if [[ $word == -* ]]; then
        _pt2db_add -W "$("$program" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]+' | sort -u)" -- "$word"
    elif [[ $COMP_CWORD == 2 && $command == export ]]; then
        _pt2db_add -W 'flamegraph folded pftrace perfetto' -- "$word"
    elif [[ $COMP_CWORD == 3 && $command == query ]]; then
        _pt2db_add -W "$("$program" query --help 2>/dev/null | sed -n 's/ .*?$//p')" -- "$word"
    else
        [[ $COMP_CWORD == 1 ]] && _pt2db_add -W 'zoom query export info pack dump' -- "$word"
        _pt2db_add -f -- "$word"
    fi
}

complete -o filenames -F _pt2db pt2db
