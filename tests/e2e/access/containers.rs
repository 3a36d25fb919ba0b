//! `trestle shell` and `trestle rerun`, for a job that runs in a container.

use harness::Cluster;

#[test]
fn a_shell_joins_the_jobs_container_and_a_rerun_keeps_it() {
    if !crate::containers::can_run() {
        return;
    }
    let seen = Cluster::start("containers").out(
        r#". "$LAB/images.sh"; rootfs; sqsh; mkdir first second; echo one >first/word; echo two >second/word
        job=$(as daemon sbatch --parsable -o out --container-image=./lab.sqsh --container-mounts=./first:/srv \
            --wrap 'cat /srv/word; echo $FROM_IMAGE; exec sleep 300')
        await grep -qs image out
        echo 'cat /srv/word; echo $FROM_IMAGE' | as daemon trestle shell $job
        scancel $job
        as daemon trestle rerun $job -Q -o again --container-mounts=./second:/srv
        await grep -qs image again
        cat again"#,
    );
    assert_eq!(seen, "one\nimage\ntwo\nimage");
}
