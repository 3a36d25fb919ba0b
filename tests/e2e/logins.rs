//! The extern step, ssh logins that join it, private folders, and users' names on a node without a directory.

use std::path::PathBuf;

use harness::{Builder, Cluster, free_port, have_program, have_root};

use crate::devices::rig::REACHABLE;

const PRIVATE: &str = "AutoBasePath=true\nBasePath=@ROOT@/scratch\nDirs=/var/tmp,/dev/shm\n";

/// sshd with a PAM service and a user database of its own, in which `daemon` has a shell.
const SSHD: &str = r#"#!/bin/sh -e
cd "$LAB_ROOT/etc"
sed "s|^daemon:.*|daemon:x:1:1::$LAB_ROOT/work:/bin/bash|" /etc/passwd >passwd
mount --bind passwd /etc/passwd
mount --bind pam /etc/pam.d
mount -t tmpfs -o mode=755 none /run
mkdir /run/sshd
exec /usr/sbin/sshd -D -e -f "$PWD/sshd_config"
"#;

pub fn pam_module() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("libpam_slurm_adopt.so")
}

fn with_private_folders(builder: Builder) -> Builder {
    builder.conf("NamespaceType=namespace/tmpfs").file("job_container.conf", PRIVATE)
}

/// Afterwards `$LAB_ROOT/etc/login COMMAND` logs in as `daemon`.
fn start_sshd(cluster: &mut Cluster) {
    let port = free_port();
    let options = "program=@ROOT@/trestle slurm_conf=@ROOT@/etc/slurm.conf nodename=f1";
    let adopt = format!("account required {} {options}", pam_module().display());
    cluster.write(
        "etc/pam/sshd",
        &format!(
            "auth required pam_permit.so\n{adopt}\naccount required pam_permit.so\nsession required pam_permit.so\n"
        ),
    );
    cluster.write(
        "etc/sshd_config",
        &format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey @ROOT@/etc/host\nAuthorizedKeysFile @ROOT@/etc/key.pub\n\
             UsePAM yes\nStrictModes no\nPidFile none\nKbdInteractiveAuthentication no\nPasswordAuthentication no\n"
        ),
    );
    let ssh = "ssh -F none -i @ROOT@/etc/key -o BatchMode=yes -o UserKnownHostsFile=@ROOT@/etc/known -o StrictHostKeyChecking=no";
    cluster.write("etc/login", &format!("#!/bin/sh\nexec {ssh} -p {port} ${{AS:-daemon}}@127.0.0.1 \"$@\"\n"));
    cluster.out("cd ../etc; chmod +x login; for key in host key; do ssh-keygen -q -t ed25519 -N '' -f $key; done");
    cluster.spawn("sshd", &["unshare", "--mount", "@ROOT@/etc/sshd"]);
    cluster.out("await grep -q 'Server listening' ../log/sshd.out");
}

#[test]
fn a_login_joins_its_users_newest_job_and_ends_with_it() {
    if !have_root() || !have_program("sshd") || !have_program("ssh") {
        return;
    }
    let builder = Cluster::builder().layout("gpu-fenced").script("reachable", REACHABLE).script("sshd", SSHD);
    let mut cluster = with_private_folders(builder).start();
    start_sshd(&mut cluster);
    let refusal = "Access denied by pam_slurm_adopt: you have no active jobs on this node";
    let start = |user: &str, gpus: u32| {
        let script = "echo $SLURM_JOB_ID >/var/tmp/own; touch up-$SLURM_JOB_ID; exec sleep 300";
        cluster
            .sh_as(user, &format!("job=$(submit -G{gpus} --wrap '{script}'); await test -e up-$job; echo $job"))
            .success()
    };
    let others = start("nobody", 1);
    cluster.sh("../etc/login true").refused(refusal);
    assert_eq!(cluster.out("AS=root ../etc/login 'echo root ${SLURM_JOB_ID:-outside}'"), "root outside");
    cluster.out(&format!("scancel {others}; await_end {others}"));

    let older = start("daemon", 1);
    let newer = start("daemon", 2);
    let look = r#"../etc/login "echo \$SLURM_JOB_ID \$(cat /var/tmp/own) \$CUDA_VISIBLE_DEVICES; LAB_ROOT=$LAB_ROOT ../etc/reachable 'nvidia[0-3]'""#;
    assert_eq!(cluster.out(look), format!("{newer} {newer} 0,1\n1 2"));

    let await_job = |job: &str| cluster.await_out("timeout 5 ../etc/login 'echo $SLURM_JOB_ID' || true", job);
    cluster.out(&format!("scontrol suspend {newer}"));
    await_job(&older);
    cluster.out(&format!("scontrol suspend {older}"));
    cluster.out("await sh -c 'timeout 5 ../etc/login true 2>&1 | grep -q \"jobs on this node are suspended\"'");
    cluster.out(&format!("scontrol resume {older},{newer}"));
    await_job(&newer);

    // A process that has left the login's session goes too.
    let stay = "setsid sleep 300 >/dev/null 2>&1 & echo $! >detached; wait";
    cluster.out(&format!(
        "../etc/login '{stay}' & await test -s detached; scancel {newer}; ! wait $!; await_end {newer}
         await sh -c '! grep -qs \"^State:.[^Z]\" /proc/$(cat detached)/status'"
    ));
    // The same from the session's stack alone.
    cluster.out("sed -i '/slurm_adopt/s/^account/session/' ../etc/pam/sshd");
    cluster.stop("slurmd.f1");
    assert_eq!(cluster.out(look), format!("{older} {older} 0\n0"));
    cluster.out("sed -i '/slurm_adopt/s/^session/account/' ../etc/pam/sshd");
    cluster.start_node("f1");
    cluster.out(&format!("scancel {older}; await_end {older}"));
    cluster.sh("../etc/login true").refused(refusal);
}

#[test]
fn the_extern_step_is_booked_as_slurm_books_it() {
    let nodes = "NodeName=n[1-2] CPUs=2\nPartitionName=main Nodes=ALL Default=YES\nPrologFlags=Contain";
    let mut cluster = Cluster::builder().conf(nodes).accounting().start();
    let job = cluster.out("job=$(submit -N2 --wrap 'srun true; touch up; sleep 300'); await test -e up; echo $job");
    cluster.out(&format!("scancel -s USR1 {job}"));
    cluster.restart_controller();
    cluster.await_out("squeue -hs -o '%i %N'", &format!("{job}.batch n1\n{job}.extern n[1-2]"));
    cluster.out(&format!("scancel {job}; await_end {job}"));
    let booked =
        |job: &str| cluster.out(&format!("sacct -nP -j {job} -o JobName,State,ExitCode,NNodes,NTasks | tail -n +2"));
    assert_eq!(booked(&job), "batch|CANCELLED|0:15|1|1\nextern|COMPLETED|0:0|2|2\ntrue|COMPLETED|0:0|2|2");
    assert_eq!(cluster.out(&format!("sacct -nP -j {job}.extern -o JobID | tail -1")), format!("{job}.extern"));

    let job = cluster.out("job=$(srun -N2 printenv SLURM_JOB_ID | uniq); await_end $job; echo $job");
    assert_eq!(booked(&job), "extern|COMPLETED|0:0|2|2\nprintenv|COMPLETED|0:0|2|2");
}

#[test]
fn private_folders_outlast_slurmd_and_go_with_their_job() {
    if !have_root() {
        return;
    }
    let init = "#!/bin/sh\necho $SLURM_JOB_MOUNTPOINT_SRC >@ROOT@/work/source\n";
    let builder = with_private_folders(Cluster::builder().layout("tiny")).script("init", init);
    let mut cluster = builder.file("job_container.conf", &format!("{PRIVATE}InitScript=@ROOT@/etc/init\n")).start();
    let script = "echo disk >/var/tmp/a; echo memory >/dev/shm/a; ln -s $PWD /var/tmp/link; touch up; sleep 300";
    let job = cluster.sh_as("nobody", &format!("submit --wrap '{script}'; await test -e up")).success();
    cluster.kill("slurmd.n1");
    cluster.start_node("n1");
    let read = format!("srun --jobid={job} --overlap sh -c 'cat /var/tmp/a /dev/shm/a; stat -fc %T /dev/shm'");
    assert_eq!(cluster.sh_as("nobody", &read).success(), "disk\nmemory\ntmpfs");
    cluster.sh_as("daemon", "ls $(cat source)").refused("Permission denied");

    let in_memory = cluster.out("echo /dev/shm/.$(basename $(cat source))");
    assert_eq!(cluster.out(&format!("cat {in_memory}/*/a")), "memory");
    cluster.out(&format!("scancel {job}; await_end {job}; test ! -e {in_memory}; test -e up"));
    assert_eq!(cluster.out("ls -A ../scratch"), "");

    let follow = "job=$(submit -o /var/tmp/log --wrap 'echo first; until [ -e go ]; do sleep 0.05; done; echo last')
        trestle logs -f $job >seen &
        await grep -q first seen; touch go; wait $! && cat seen";
    assert_eq!(cluster.sh_as("nobody", follow).success(), "first\nlast");
    cluster.await_out("ls -A ../scratch", "");
}

#[test]
fn a_task_knows_its_names_on_a_node_without_a_directory() {
    if !have_root() {
        return;
    }
    let forgetful = "#!/bin/sh -e\nfor file in passwd group; do\ngrep ^root: /etc/$file >etc/$file\n\
                     mount --bind etc/$file /etc/$file\ndone\nexec slurmd -D -N n1\n";
    let builder = Cluster::builder().layout("tiny").conf("LaunchParameters=enable_nss_slurm");
    let mut cluster = builder.script("forgetful", forgetful).prepare();
    cluster.start_controller();
    cluster.spawn("n1", &["unshare", "--mount", "@ROOT@/etc/forgetful"]);
    let script = "id; getent passwd daemon | cut -d: -f6";
    assert_eq!(
        cluster.sh_as("daemon", &format!("srun sh -c '{script}'")).success(),
        cluster.sh_as("daemon", script).success()
    );
}

#[test]
fn a_task_reaches_its_users_display_and_a_neighbour_does_not() {
    if !have_root() || !["Xvfb", "xauth", "xdpyinfo"].into_iter().all(have_program) {
        return;
    }
    let nodes = "NodeName=n[1-2] CPUs=2\nPartitionName=main Nodes=ALL Default=YES\nPrologFlags=X11";
    let mut cluster = Cluster::builder().conf(nodes).env("XAUTHORITY", "@ROOT@/work/cookies").start();
    let cookie = "00112233445566778899aabbccddeeff";
    cluster.out(&format!("xauth -f server add :0 . {cookie}"));
    cluster
        .spawn("xvfb", &["sh", "-c", "exec Xvfb -displayfd 3 -noreset -auth work/server -nolisten tcp 3>work/number"]);
    let display =
        cluster.out(&format!("await test -s number; xauth add :$(cat number) . {cookie}; echo :$(cat number)"));
    cluster.sh("srun --x11 true").refused("No DISPLAY variable set");
    cluster.set_env("DISPLAY", &display);

    let open = "sh -c 'XAUTHORITY=/dev/null xdpyinfo >/dev/null 2>&1 && XAUTHORITY=/dev/null xdpyinfo | grep -q dimensions && echo $SLURMD_NODENAME; true'";
    assert_eq!(cluster.out(&format!("srun -N2 {open}")), "");
    assert_eq!(cluster.out(&format!("srun -N2 --x11 {open} | sort | xargs")), "n1 n2");
    assert_eq!(cluster.out(&format!("salloc -Q -N2 --x11=last srun {open}")), "n2");
    cluster.sh("srun --x11 setpriv --reuid=nobody xdpyinfo").refused("unable to open display");
    cluster.stop("xvfb");
}
