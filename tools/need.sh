#!/usr/bin/env bash
# need.sh PACKAGE...: install the missing Debian packages as root; otherwise name them and fail.
set -e
missing=()
for package; do
  dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
done
[[ ${#missing[@]} -gt 0 ]] || exit 0
if [[ $EUID -ne 0 ]] || ! command -v apt-get >/dev/null; then
  echo "System packages are missing. On Debian or Ubuntu: sudo apt-get install ${missing[*]}" >&2
  exit 1
fi
exec 9<"$0" && flock 9 # apt refuses to run twice at once
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
