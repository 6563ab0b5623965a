#include "hub/cli/completion.h"

namespace berth::cli {

std::string completion_script(const std::string& shell) {
  if (shell == "fish") {
    return R"script(complete -c berthctl -a '(berthctl __complete (commandline -opc)[2..] (commandline -ct | string collect --allow-empty) 2>/dev/null)'
)script";
  }
  if (shell == "zsh") {
    return R"script(#compdef berthctl
_berthctl() {
  local -a found
  found=(${(f)"$(${words[1]} __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( ${#found} )); then compadd -- $found; else _files; fi
}
compdef _berthctl berthctl
)script";
  }
  return R"script(_berthctl() {
  local IFS=$'\n' word
  COMPREPLY=()
  while read -r word; do COMPREPLY+=("$word"); done < <("${COMP_WORDS[0]}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _berthctl berthctl
)script";
}

}  // namespace berth::cli
