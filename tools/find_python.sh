#!/usr/bin/env bash
# find_python.sh [SOURCED_ROS]: print the path of the Python to make an environment with.
root=$(dirname "$(dirname "$(realpath "$0")")")
newest=$(<"$root/.python-version") # that ONNX Runtime and PyPI's ROS 2 are built for
path_if='import sys; sys.exit(print(sys.executable) if eval(sys.argv[1]) else 1)'

# A sourced ROS 2 works only with its own Python. Outside the checkout, pyenv does not swap it.
if [[ $1 ]]; then
  cd / && python3 -c "$path_if" 'sys.version_info >= (3, 10)' && exit
  echo "Python 3.10 or later is needed" >&2 && exit 1
fi
for folder in "$root" /; do
  for name in "python$newest" python3; do
    cd "$folder" && "$name" -c "$path_if" "(3, 10) <= sys.version_info[:2] <= (${newest/./, })" 2>/dev/null && exit
  done
done
echo "Python $newest, or one down to 3.10, is needed: ONNX Runtime and PyPI's ROS 2 have no newer build" >&2
exit 1
