#!/bin/bash
# How many bytes a second a forwarded port carries on loopback: once directly, and twice through `trestle forward`.
#
#     cluster.py TRESTLE tiny -- "$PWD/forward-speed.sh"
set -u

truncate -s 2G zeros
free_ports='import socket; print(*(it.getsockname()[1] for it in [socket.create_server(("127.0.0.1", 0)) for _ in "ab"]))'
read -r there here < <(python3 -c "$free_ports")
job=$(sbatch --parsable -o /dev/null --wrap "exec python3 -m http.server -b 127.0.0.1 $there")
trestle forward "$job" "$here:$there" >/dev/null 2>&1 &
until curl -sfo /dev/null --noproxy '*' "127.0.0.1:$here"; do sleep 0.2; done

fetch() {
    curl -so /dev/null -m 8 --noproxy '*' -w "$1 %{speed_download} B/s\n" "127.0.0.1:$2/zeros"
}
fetch direct "$there"
fetch forwarded "$here"
fetch forwarded "$here"
scancel "$job"
wait
