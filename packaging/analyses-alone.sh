#!/bin/sh
# The `ranktrace` command of an installation that cannot record. It needs no tool on the PATH unless
# it is called through a link.

self=$0
while [ -L "$self" ]; do
    link=$(readlink "$self")
    case $link in
    /*) self=$link ;;
    *) self=$(dirname "$self")/$link ;;
    esac
done
case $self in
*/*) bin=${self%/*} ;;
*) bin=. ;;
esac

if [ -n "${RANKTRACE_PYTHON:-}" ]; then
    python=$RANKTRACE_PYTHON
elif [ -f "$bin/../pyvenv.cfg" ]; then
    python=$bin/python3
elif [ -x "$bin/ranktrace-python" ]; then
    python=$bin/ranktrace-python
else
    python=python3
fi

# The working folder is taken off the path, where any file in it could pass for a module.
export PYTHONPATH="$bin/../lib/ranktrace/python${PYTHONPATH:+:$PYTHONPATH}"
exec "$python" -c "import sys; sys.path[:] = filter(None, sys.path)
import runpy; runpy.run_module('ranktrace', run_name='__main__')" "$@"
