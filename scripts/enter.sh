# Sourced by the scripts beside it: `enter PROFILE COMMAND...` hands over to environment.py.
enter() {
  local python=${PYTHON:-python3}
  if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
    echo "Python 3.10 or later is needed: sudo apt install python3 (or set PYTHON to one)" >&2
    exit 1
  fi
  exec "$python" "$(dirname "${BASH_SOURCE[0]}")/environment.py" "$@"
}
