#!/bin/sh
# A device plugin that offers every device file matching a pattern, and names a step's files in a variable.
# docs/plugins.md gives the protocol. In trestle.toml:
#
#   [[device_plugin]]
#   name = "fpga"
#   program = "device-plugin.sh"
#   args = ["/dev/fpga[0-9]*", "FPGA_DEVICES"]
#
# A file's path is its device's id, so paths may hold only letters, digits and _-.:/
set -eu
pattern=$1 variable=$2 call=$3

fingerprint() {
    separator=
    printf '{"version": 1, "devices": ['
    for file in $pattern; do
        [ -e "$file" ] || continue
        health='"health": "healthy"'
        [ -c "$file" ] || health='"health": "failed", "reason": "it is not a character device"'
        printf '%s{"id": "%s", "files": ["%s"], "attributes": {"minor": %d}, %s}' \
            "$separator" "$file" "$file" "0x$(stat -L -c %T "$file")" "$health"
        separator=,
    done
    echo ']}'
}

reserve() {
    files=$(sed 's/.*"devices": *\[\([^]]*\)\].*/\1/' | tr -d '" ')
    printf '{"version": 1, "environment": {"%s": "%s"}}\n' "$variable" "$files"
}

case $call in
    fingerprint) fingerprint ;;
    reserve) reserve ;;
    stats) echo '{"version": 1, "devices": []}' ;;
    *) echo '{"version": 1, "error": "unknown call"}' ;;
esac
