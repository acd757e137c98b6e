# shellcheck shell=bash
_raylite() {
  mapfile -t COMPREPLY < <("$1" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  # A job is a built-in one or a file.
  if [[ ${COMP_WORDS[1]} == submit && ${#COMPREPLY[@]} != 0 && $2 != -* ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$2")
  fi
}
complete -o default -F _raylite raylite
