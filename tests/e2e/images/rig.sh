# shellcheck shell=bash
# Small images for Debian's docker-registry, which listens at $REGISTRY and lets in ann.

# root FOLDER TEXT: a root of busybox, with the text in /name.
root() {
    mkdir -p "$1"/{bin,etc}
    cp "$(command -v busybox)" "$1/bin"
    for applet in sh cat sleep; do ln -sf busybox "$1/bin/$applet"; done
    # Debian's usual busybox is linked dynamically.
    ldd "$1/bin/busybox" 2>/dev/null | grep -o '/[^ ]*' | xargs -r cp -L --parents -t "$1"
    echo "$2" >"$1/name"
}

pack() { mksquashfs "$1" "$2" -noappend -all-root -quiet -no-progress -processors 1 -comp lzo -noD >&2; }
digest() { echo "sha256:$(sha256sum <"$1" | cut -d' ' -f1)"; }
ask() { curl -fsS --noproxy '*' -u ann:sesame "$@"; }

# blob FILE TYPE: upload it, and print its descriptor.
blob() {
    local place
    place=$(ask -X POST -w '%header{location}' "$SCHEME://$REGISTRY/v2/tool/blobs/uploads/")
    ask -X PUT -H 'Content-Type: application/octet-stream' --data-binary "@$1" "$place&digest=$(digest "$1")"
    echo "{\"mediaType\": \"$2\", \"digest\": \"$(digest "$1")\", \"size\": $(stat -c %s "$1")}"
}

# push TAG TEXT: make tool:TAG an OCI image with the text in /name, and print its digest.
push() (
    oci=application/vnd.oci.image
    cd "$(mktemp -d -p .)" || exit
    root files "$2"
    tar -C files -cf - . | gzip -1 >layer
    echo '{"config": {"Env": ["PATH=/bin"], "WorkingDir": "/app"}}' >config
    echo "{\"schemaVersion\": 2, \"mediaType\": \"$oci.manifest.v1+json\",
        \"config\": $(blob config $oci.config.v1+json), \"layers\": [$(blob layer $oci.layer.v1.tar+gzip)]}" >manifest
    ask -X PUT -H "Content-Type: $oci.manifest.v1+json" --data-binary @manifest "$SCHEME://$REGISTRY/v2/tool/manifests/$1"
    digest manifest
)

# held_by_docker TEXT: the folder `saved`, as `docker save` would write an image with the text in /name.
held_by_docker() {
    root files "$1"
    mkdir parts
    tar -C files -cf parts/1.tar .
    ln -s 1.tar parts/2.tar
    echo '[{"Config": "config", "Layers": ["1.tar", "2.tar"]}]' >parts/manifest.json
    echo '{"config": {"Env": ["PATH=/bin"]}}' >parts/config
    mv parts saved
}

log_in() { mkdir -p ~/.config/enroot && echo "machine 127.0.0.1 login ann password $1" >~/.config/enroot/.credentials; }

# asked METHOD PART: how many such requests the registry has granted to Trestle.
asked() { grep -c "\"$1 /v2/tool/$2.*\" 200 .*\"trestle/" ../log/registry.out || true; }
half_written() { find . -name '*.partial' -o -name '.trestle-saving-*'; }
