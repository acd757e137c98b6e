function __raylite_candidates
    set -l current (commandline -ct)
    raylite --complete (commandline -opc)[2..] "$current" 2>/dev/null
end
complete -c raylite -a '(__raylite_candidates)'
complete -c raylite -f -n 'not __fish_seen_subcommand_from submit; and __raylite_candidates | count >/dev/null'
