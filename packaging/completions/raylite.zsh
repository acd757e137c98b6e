#compdef raylite
_raylite() {
  local -a found=(${(f)"$($words[1] --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  compadd -a found
  (( $#found == 0 )) || [[ $words[CURRENT-1] == submit ]] && _files
}
if [[ $funcstack[1] == _raylite ]]; then _raylite; else compdef _raylite raylite; fi
