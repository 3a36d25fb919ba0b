//! `trestle image` and `enroot`, which need no daemon.

use harness::have_root;

use super::rig::Rig;

#[test]
fn an_image_is_imported_over_https_and_then_listed_and_removed() {
    let Some(rig) = Rig::prepare("https") else { return };
    let trusting = |script: &str| rig.sh(&format!("export CURL_CA_BUNDLE=$PWD/certificate.pem; {script}"));
    let digest = trusting("push 1.2 first").success();
    let import = "enroot import docker://$REGISTRY#tool:1.2";
    rig.sh(import).refused("certificate");
    trusting(import).refused("needs a login");
    trusting(&format!("log_in wrong; {import}")).refused("refused the login ann");
    trusting(&format!("log_in sesame; {import}")).success();
    assert_eq!(rig.out("unsquashfs -cat tool+1.2.sqsh name etc/environment"), "first\nPATH=/bin");
    trusting(import).refused("File already exists");

    let second = trusting("push 1.2 second").success();
    trusting("trestle image import --force -o tool+1.2.sqsh $REGISTRY/tool:1.2").success();
    assert_eq!(rig.out("unsquashfs -cat tool+1.2.sqsh name"), "second");
    let digests = "trestle image list --noheader | awk '{ print $NF }'";
    rig.out("trestle image prefetch tool+1.2.sqsh");
    assert_eq!(rig.out(digests), format!("-\n{second}\n{digest}"));
    assert_eq!(rig.out(&format!("trestle image remove {digest} ./tool+1.2.sqsh; {digests}")), second);
    rig.sh("trestle image remove $REGISTRY#tool:absent").refused("is not in this host's cache");
    rig.sh("flock -s data/here/*/images/* trestle image remove $REGISTRY#tool:1.2").refused("is in use");
    assert_eq!(rig.out("trestle image remove --all; find cache/*/layers data/here/*/images -mindepth 1"), "");
}

#[test]
fn a_file_that_cannot_be_used_is_named_and_leaves_nothing() {
    let Some(rig) = Rig::prepare("http") else { return };
    rig.out(
        "root files whole; pack files whole.sqsh; head -c 5000 whole.sqsh >short.sqsh; mkfifo pipe.sqsh
        { head -c 96 whole.sqsh; head -c $(stat -c %s whole.sqsh) /dev/zero; } >blank.sqsh; echo text >text.sqsh",
    );
    for (file, phrase) in [
        ("absent", "there is no image file"),
        ("text", "is not a squashfs file"),
        ("pipe", "is not a squashfs file"),
        ("short", "is damaged: it is cut short"),
        ("blank", "is damaged"),
    ] {
        rig.sh(&format!("trestle image prefetch {file}.sqsh")).refused(phrase);
    }
    rig.sh("trestle image import -o absent/copy.sqsh ./whole.sqsh").refused("cannot write in");
    rig.sh("mkfifo pipe; trestle image import -f -o pipe ./whole.sqsh").refused("not a regular file");
    rig.sh("ENROOT_SQUASH_OPTIONS='-comp none' trestle image import -o copy.sqsh ./whole.sqsh").refused("mksquashfs");
    assert_eq!(rig.out("half_written; ls copy.sqsh 2>/dev/null || true"), "");
}

#[test]
fn a_full_disk_evicts_what_is_unused_and_else_is_named() {
    let Some(rig) = Rig::prepare("http") else { return };
    if !have_root() {
        return;
    }
    let script = "
        mkdir -p data files
        for size in 2 3 9; do head -c ${size}M <(yes $size) >files/file; pack files $size.sqsh; done
        unshare -m bash -c 'mount -t tmpfs -o size=4m none data; for size in 2 3 9; do
            trestle image prefetch $size.sqsh 2>&1 | grep -o \"is full: no space is left\"
            trestle image list --noheader | grep -o \"[0-9].sqsh\"
        done; find data -name \"*.partial\"'";
    assert_eq!(rig.out(script), "2.sqsh\n3.sqsh\nis full: no space is left");
}

#[test]
fn an_interrupted_pull_leaves_nothing_and_dockers_own_images_are_taken() {
    let Some(rig) = Rig::prepare("http") else { return };
    rig.stand_in_for_docker();
    let interrupt = "trestle image prefetch dockerd://tool & await test -e saving; half_written | wc -l
        kill $!; wait $! || echo $?; half_written";
    assert_eq!(rig.out(interrupt), "1\n143");
    let import = "held_by_docker held; enroot import dockerd://tool; unsquashfs -cat tool.sqsh name etc/environment";
    assert_eq!(rig.out(import), "held\nPATH=/bin");
}
