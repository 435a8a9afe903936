#!/usr/bin/env bash
# Writes the man page of the program $1 to the file $2, from the program's own help.
set -euo pipefail
alba=$1
verbatim() {
  echo .nf
  sed 's/\\/\\e/g; s/-/\\-/g; s/^/\\\&/'
  echo .fi
}
{
  echo ".TH ALBA 1 \"\" \"$("$alba" --version)\""
  printf '%s\n' '.SH NAME' 'alba \- active-learning experiments and image labelling on CPUs' '.SH SYNOPSIS'
  "$alba" --help | tail -n +3 | sed 's/^Usage: //' | verbatim
  echo .SH COMMANDS
  for command in $("$alba" --help | sed -n '/^Example/q; s/^  \([a-z]\+\) .*/\1/p'); do
    echo ".SS $command"
    "$alba" "$command" --help | verbatim
  done
  cat <<'ROFF'
.SH ENVIRONMENT
.TP
.B ALBA_DATA
The directory of data sets. The default is the cache.
.TP
.B ALBA_CACHE
Where models and embeddings are kept. The default is alba in the XDG cache.
.TP
.BR HF_ENDPOINT ", " HF_TOKEN ", " HF_HOME ", " HF_HUB_OFFLINE
Where and whether hub models are fetched.
.SH EXIT STATUS
0 when done, 2 for bad usage or bad input, 1 for any other failure.
.SH SEE ALSO
README.md and docs/ in share/doc/alba. docs/labelling.md leads from photographs to a classifier.
ROFF
} >"$2"
