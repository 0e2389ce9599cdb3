#!/usr/bin/env bash
# `graphfeed launch`, from the installed command if there is one, and else from this checkout.
set -euo pipefail
if command -v graphfeed >/dev/null; then
  exec graphfeed launch "$@"
fi
exec "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../dev" exec graphfeed launch "$@"
