#compdef raylite
_raylite() {
  local -a found=(${(f)"$(${~words[1]} --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  compadd -a found
  # A job is a built-in one or a file.
  (( $#found == 0 )) || [[ $words[2] == submit && $PREFIX != -* ]] && _files
}
if [[ $funcstack[1] == _raylite ]]; then
  _raylite
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
  compdef _raylite raylite
fi
