# Completes alba's commands and flags from its own help, so that it cannot fall behind.
_alba() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} candidates
  if [ "$COMP_CWORD" = 1 ]; then
    candidates="--help --version $("$1" --help | sed -n '/^Example/q; s/^  \([a-z]\+\) .*/\1/p')"
  elif [ "$previous" = --strategy ]; then
    candidates=$("$1" list | sed -n '/^$/q; s/^  \([a-z-]\+\) .*/\1/p')
  elif [[ $current == -* ]]; then
    candidates=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  \(--[a-z-]\+\).*/\1/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "${candidates:-}" -- "$current")
}
complete -o default -F _alba alba
