//! plugstack.conf, enroot's folders, munge and the REST API.

use harness::{Cluster, free_port, have_program, wait_until};

use super::{builder, can_run, out};

#[test]
fn the_sites_files_shape_every_container() {
    if !can_run() {
        return;
    }
    let line =
        "required /usr/lib/spank_pyxis.so execute_entrypoint=1 container_scope=job sbatch_support=0 use_enroot_load=1";
    let mut cluster = builder().file("plugstack.conf", "include plugstack.conf.d/*.conf").prepare();
    cluster.out(&format!(
        r#"cd ../etc; mkdir plugstack.conf.d environ.d mounts.d hooks.d
        echo '{line}' >plugstack.conf.d/pyxis.conf
        printf 'ENROOT_REMAP_ROOT yes\nENROOT_RESTRICT_DEV yes\n' >>enroot.conf
        echo 'BOTH=site' >environ.d/50-site.env
        echo "$PWD /site none ro,bind,x-create=dir" >mounts.d/50-site.fstab
        printf '/dev /dev none x-create=dir,rbind,rslave 0 -1\n' >mounts.d/10-system.fstab
        printf '#!/bin/sh\nexit 1\n' >hooks.d/98-nvidia.sh
        printf '%s\n' '#!/bin/sh' '[ -z "$REFUSE" ] || {{ echo "not today"; exit 3; }}' \
            'mkdir $ENROOT_ROOTFS/own && mount -t tmpfs none $ENROOT_ROOTFS/own' \
            'echo "tmpfs /asked tmpfs" >>$ENROOT_MOUNTS' >hooks.d/50-site.sh
        chmod +x hooks.d/*"#
    ));
    cluster.start_daemons();
    let remarks = cluster.out("trestle check");
    for remark in ["pyxis.conf:1: no effect: use_enroot_load", "98-nvidia.sh: no effect"] {
        assert!(remarks.contains(remark), "{remarks}");
    }

    let look =
        r#"sh -c 'echo $(id -u; pwd; stat -f -c %T /own /asked; ls /site/slurm.conf /dev/null /dev/kmsg) $BOTH'"#;
    assert_eq!(out(&cluster, &format!("sqsh; inside {look}")), "0 /srv tmpfs tmpfs /dev/null /site/slurm.conf site");
    let own = format!("ENROOT_REMAP_ROOT=n inside --no-container-entrypoint {look}");
    assert!(out(&cluster, &own).starts_with("1 /app tmpfs tmpfs "));
    let refused = out(&cluster, "REFUSE=1 inside true 2>&1 || true");
    assert!(refused.contains("50-site.sh failed with exit status: 3") && refused.contains("not today"), "{refused}");
    cluster.sh("sbatch --container-image=./lab.sqsh --wrap true").refused("sbatch_support=0");

    let steps = r#"as daemon salloc -Q -w g1 sh -c 'srun --container-image=./lab.sqsh --container-name=brief touch /made
        find . -name "pyxis_${SLURM_JOB_ID}_brief" | wc -l'"#;
    assert_eq!(out(&cluster, steps), "1");
    cluster.await_out("find . -name 'pyxis_*'; find ../spool -name '*.containers'", "");
}

#[test]
fn a_job_of_the_rest_api_runs_in_a_container_and_has_commands_under_munge() {
    if !can_run() || !have_program("munge") || !have_program("curl") {
        return;
    }
    let port = free_port();
    let mut cluster = builder()
        .conf("AuthType=auth/munge\nAuthInfo=socket=@ROOT@/munge/socket")
        .file("trestle.toml", &format!("[http]\nlisten = '127.0.0.1:{port}'"))
        .prepare();
    cluster.out("mkdir ../munge; mv ../etc/slurm.key ../munge/key; echo 'ENROOT_MOUNT_HOME yes' >>../etc/enroot.conf");
    let files = "--socket=socket --key-file=key --pid-file=pid --seed-file=seed".replace('=', "=@ROOT@/munge/");
    cluster.spawn("munged", &["sh", "-c", &format!("PATH=$PATH:/usr/sbin exec munged -F -f {files}")]);
    wait_until("munged", || cluster.path("munge/socket").exists());
    cluster.start_daemons();
    let job = serde_json::json!({"job": {
        "script": "#!/bin/sh\n/usr/local/bin/srun sh -c 'echo $(id -u; pwd; cat /etc/lab; ls /x/lab.sqsh) $HOME'",
        "current_working_directory": cluster.path("work"),
        "standard_output": "out",
        "environment": ["HOME=/absent", "PYXIS_CONTAINER_WORKDIR=/srv"],
        "container_image": "./lab.sqsh",
        "container_mounts": [".:/x:ro"],
        "container_remap_root": true,
        "container_mount_home": false,
    }});
    cluster.write("work/job.json", &job.to_string());
    let submit = format!(
        "sqsh; export $(scontrol token username=daemon)
        curl -fsS --noproxy '*' -H \"X-SLURM-USER-TOKEN: $SLURM_JWT\" --data-binary @job.json \
            http://127.0.0.1:{port}/slurm/v0.0.44/job/submit >&2
        await_end 1; cat out"
    );
    assert_eq!(out(&cluster, &submit), "0 /srv the lab image /x/lab.sqsh /root");
}

#[test]
fn a_container_has_its_jobs_private_folders_and_says_if_it_lies_in_one() {
    if !can_run() {
        return;
    }
    let cluster = Cluster::builder().layout("private-tmp").file("enroot.conf", "ENROOT_CACHE_PATH @ROOT@/work").start();
    let remarks = cluster.out("trestle check");
    assert!(remarks.contains("ENROOT_DATA_PATH is within /var/tmp") && !remarks.contains("CACHE_PATH"), "{remarks}");
    let steps = "srun touch /dev/shm/mine; srun --container-image=./lab.sqsh --container-name=a ls /dev/shm 2>&1";
    let printed = out(&cluster, &format!("sqsh; as daemon salloc -Q sh -c '{steps}' | sort"));
    assert!(printed.starts_with("mine\nslurmstepd: warning: the container ends with its job"), "{printed}");

    assert_eq!(
        cluster.out("salloc -Q sh -c 'trestle shell $SLURM_JOB_ID ls -A /var/tmp'"),
        "",
        "a shell makes no folder"
    );

    let script = "sbatch -QW -o out --container-image=./lab.sqsh --wrap 'test ! -e /usr/local/bin/srun'";
    let printed = cluster.out(&format!("chmod o+w ..; {script}; cat out"));
    assert!(printed.contains("anyone may write to"), "{printed}");
}
