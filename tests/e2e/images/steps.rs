//! Steps that fetch images.

use harness::{have_program, have_root};

use super::rig::Rig;

const ORDINARY: &str = "setpriv --reuid=nobody --regid=nogroup --clear-groups";

/// With `tool:1` in the registry, whose digest is given.
fn start() -> Option<(Rig, String)> {
    if !have_root() {
        return None;
    }
    let mut rig = Rig::prepare("http")?;
    rig.cluster.start_daemons();
    let digest = rig.out("mkdir -p -m 1777 cache data/n{1,2,3}; log_in sesame; push 1 first");
    Some((rig, digest))
}

#[test]
fn a_node_pulls_once_and_all_nodes_run_one_digest() {
    let Some((rig, first)) = start() else { return };
    let run = "srun --container-image=$REGISTRY#tool:1";
    let at_once = format!("for _ in {{1..4}}; do {run} -w n2 -n2 cat /name & done | uniq -c | xargs");
    assert_eq!(rig.out(&at_once), "8 first");
    assert_eq!(rig.out("asked GET blobs"), "2", "the configuration and the layer");
    assert_eq!(rig.out(&format!("{run} -w n2 cat /name; asked GET blobs; asked HEAD manifests")), "first\n2\n5");

    let second = rig.out("push 1 second");
    assert_eq!(rig.out(&format!("{run} -N3 cat /name | uniq; asked HEAD manifests")), "second\n6");
    rig.cluster.await_out("sacct -nP -o Container | uniq | xargs", &format!("{first} {second}"));

    // Another user has no login, and the cache does not stand in for one.
    let stranger = format!("HOME=/absent {ORDINARY} srun -w n2 --container-image=$REGISTRY#tool");
    rig.sh(&format!("{stranger}:1 cat /name")).refused("needs a login");
    rig.sh(&format!("{stranger}@{first} cat /name")).refused("needs a login");
    rig.sh(&format!("{ORDINARY} ls data/n2/trestle-0-*")).refused("Permission denied");
    rig.sh(&format!("log_in wrong; {run} cat /name")).refused("refused the login ann");
    rig.cluster.await_out("sinfo -ho %T", "idle");
}

#[test]
fn a_resumed_step_keeps_its_digest_and_the_container_that_it_created() {
    let Some((rig, _)) = start() else { return };
    let run = |options: &str| {
        let task = "echo $(cat /name) $SLURM_RESTART_COUNT; [ ${SLURM_RESTART_COUNT:-0} = 1 ] || read -r _ </w/never";
        format!(
            "srun --auto-resume=1 --container-image=$REGISTRY#tool:1 --container-mounts=.:/w {options} sh -c '{task}'"
        )
    };
    let fail = "node=$(scontrol show hostnames $(squeue -ho %N) | tail -1)
        scontrol update NodeName=$node State=DOWN Reason=test; wait $!; scontrol update NodeName=$node State=RESUME";
    let alone = format!("mkfifo never; {} >one & await test -s one; push 1 second >&2", run("-N1"));
    assert_eq!(rig.out(&format!("{alone}; {fail}; cat one")), "first\nfirst 1");

    rig.cluster.await_out("sinfo -ho %T; squeue -h", "idle");
    let pair =
        format!("touch two; {} >two & await awk 'END {{ exit NR < 2 }}' two", run("-N2 --container-name=a:create"));
    assert_eq!(rig.out(&format!("{pair}; {fail}; cat two")), "second\nsecond\nsecond 1\nsecond 1");
}

#[test]
fn a_node_that_has_the_image_is_preferred_even_after_a_restart() {
    let Some((mut rig, _)) = start() else { return };
    let place = |rig: &Rig, prefix: &str, image: &str| {
        rig.cluster.await_out("sinfo -ho %T", "idle");
        rig.out(&format!("{prefix} srun --container-image={image} sh -c 'echo $SLURMD_NODENAME'"))
    };
    rig.out("trestle image prefetch docker://$REGISTRY/tool:1 -w n3");
    rig.out("root files file; pack files a.sqsh; trestle image prefetch a.sqsh -w n[2-3]");
    assert_eq!(rig.out("srun -w n3 trestle image list --noheader | wc -l"), "2");
    assert_eq!(place(&rig, "", "$REGISTRY#tool:1"), "n3");
    assert_eq!(place(&rig, "", "$PWD/a.sqsh"), "n2");
    assert_eq!(place(&rig, ORDINARY, "./a.sqsh"), "n1");
    rig.cluster.restart_controller();
    rig.cluster.await_idle();
    assert_eq!(place(&rig, "", "$REGISTRY#tool:1"), "n3");
}

#[test]
fn files_are_mounted_named_removed_and_had_from_a_sites_importer() {
    let Some((rig, _)) = start() else { return };
    if !have_program("squashfuse") {
        return;
    }
    rig.out("root files file; pack files a.sqsh");
    let run = "srun -w n1 --container-image=./a.sqsh";
    let cached = "srun -w n1 trestle image list --noheader | wc -l";
    if std::fs::File::open("/dev/fuse").is_ok() {
        assert_eq!(rig.out(&format!("{run} sh -c 'echo changed >>/name; cat /name'; {cached}")), "file\nchanged\n0");
        let blank = "{ head -c 96 a.sqsh; head -c $(stat -c %s a.sqsh) /dev/zero; } >blank.sqsh";
        rig.sh(&format!("{blank}; srun --container-image=./blank.sqsh cat /name")).refused("is damaged");
    }
    assert_eq!(rig.out(&format!("{run} --container-name=kept cat /name; {cached}")), "file\n1");
    for mode in ["644", "600"] {
        let anothers = format!("install -d -m 700 -o nobody own; install -m {mode} -o nobody a.sqsh own");
        assert_eq!(rig.out(&format!("{anothers}; srun -w n2 --container-image=own/a.sqsh cat /name")), "file");
    }
    assert_eq!(rig.out(&format!("echo new >files/name; pack files a.sqsh; {run} cat /name")), "new");

    assert_eq!(rig.out("srun -w n1 enroot list; srun -w n2 enroot list"), "pyxis_kept");
    assert_eq!(rig.out("echo n | srun -w n1 enroot remove pyxis_kept; srun -w n1 enroot list"), "pyxis_kept");
    assert_eq!(rig.out("srun -w n1 enroot remove -f pyxis_kept; srun -w n1 enroot list"), "");
    assert_eq!(rig.out("find data -name 'removed-*'"), "");
    rig.sh("srun -w n1 enroot remove -f pyxis_kept").refused("No such container");

    rig.cluster.write("etc/importer", "#!/bin/sh\necho $* >>@ROOT@/work/calls; echo @ROOT@/work/a.sqsh");
    rig.cluster.write("etc/plugstack.conf", "required spank_pyxis.so importer=@ROOT@/etc/importer");
    rig.out("scontrol reconfigure");
    rig.cluster.await_out("srun -w n1 --container-image=ann@$REGISTRY/other cat /name 2>&1", "new");
    assert_eq!(rig.out("sed s/$REGISTRY/HOST/ calls"), "get docker://ann@HOST#other:latest\nrelease");
}

#[test]
fn a_long_pull_shows_progress_outlasts_slurmd_and_can_be_cancelled() {
    let Some((mut rig, _)) = start() else { return };
    if !have_program("script") {
        return;
    }
    rig.stand_in_for_docker();
    let run = "srun -w n1 --container-image=dockerd://tool cat /name";
    rig.out(&format!("{run} >/dev/null 2>&1 & await test -e saving"));
    rig.out(&format!("script -qefc '{run}' screen >/dev/null & await grep -qs 'waiting for another pull' screen"));
    rig.cluster.clear();
    assert_eq!(rig.out("half_written; [ ! -e /proc/$(cat saving) ]; rm saving"), "");

    rig.out(&format!("{run} >out 2>&1 & await test -e saving"));
    rig.cluster.kill("slurmd.n1");
    rig.cluster.start_node("n1");
    rig.out("held_by_docker held");
    rig.cluster.await_out("cat out; squeue -h; find . -name '*.partial'", "held");
}
