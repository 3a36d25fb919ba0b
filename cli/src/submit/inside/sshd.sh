# Serves one ssh connection on standard input and output, as the job's user. $1 is a public key to accept.

sshd=$(PATH=/usr/sbin:/usr/local/sbin:/sbin:$PATH command -v sshd) || {
    echo "trestle: error: sshd is not installed on $SLURMD_NODENAME; it need not be running" >&2
    exit 1
}
folder=$(mktemp -d) || exit
trap 'rm -rf "$folder"' EXIT
trap 'exit 0' HUP INT TERM

# Trestle's own link has proved the node, so the host key need not last.
ssh-keygen -q -t ed25519 -N '' -f "$folder/host" </dev/null >&2 || exit
printf '%s\n' "$1" >"$folder/keys"
cat >"$folder/config" <<END
HostKey "$folder/host"
AuthorizedKeysFile "$folder/keys" .ssh/authorized_keys
AuthenticationMethods publickey
PermitRootLogin prohibit-password
StrictModes no
UsePAM no
PidFile none
PrintLastLog no
LogLevel FATAL
AcceptEnv LANG LC_*
Subsystem sftp internal-sftp
END

# sshd starts each session with no variables but its own. Not every release reads escapes, so odd values stay behind.
awk 'BEGIN {
    printf "SetEnv"
    for (name in ENVIRON) {
        entry = name "=" ENVIRON[name]
        if (name !~ /^(_|PWD|OLDPWD|SHLVL|AWKPATH|AWKLIBPATH)$/ && entry !~ /["#\\\n\r]/) printf " \"%s\"", entry
    }
    print ""
}' >>"$folder/config"

# Only for root does sshd need this folder, which its service would have made.
if [ "$(id -u)" = 0 ]; then mkdir -p -m 755 /run/sshd; fi

# Its status is 255 after every session, however that went.
"$sshd" -i -e -f "$folder/config" || true
