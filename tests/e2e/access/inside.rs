//! `trestle forward`, `trestle shell` and ssh.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};

use harness::{Cluster, PATIENCE, free_port, have_program, is_root, skip, wait_until};

use super::fails_in_one_line;

/// Sends back what it is sent, and then a last word.
fn serve_echoes(listener: TcpListener) {
    for socket in listener.incoming().flatten() {
        std::thread::spawn(move || std::io::copy(&mut &socket, &mut &socket).and_then(|_| (&socket).write_all(b"end")));
    }
}

fn is_echoed(socket: &TcpStream, size: u32) -> bool {
    let sent: Vec<u8> = (0..size / 4).flat_map(u32::to_be_bytes).collect();
    let mut received = Vec::new();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| (&*socket).write_all(&sent).and_then(|()| socket.shutdown(Shutdown::Write)));
        let _ = (&*socket).read_to_end(&mut received);
    });
    received == [&sent[..], b"end"].concat()
}

#[test]
fn a_forwarded_port_serves_its_user_alone_without_the_controller_until_the_job_ends() {
    let mut cluster = Cluster::start("tiny");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let there = listener.local_addr().unwrap().port();
    std::thread::spawn(move || serve_echoes(listener));
    let job = cluster.out(". $LAB/gpu.sh; start");
    let here = free_port();
    let connect = || TcpStream::connect(("127.0.0.1", here));
    cluster.spawn("forward", &["bash", "-c", &format!("trestle forward {job} {here}:{there}; echo status $?")]);
    wait_until("the port", || cluster.read("log/forward.out").contains("Forwarding"));
    assert!(is_echoed(&connect().unwrap(), 16 << 20));
    fails_in_one_line(&cluster.sh(&format!("trestle forward {job} {here}:{there}")), "is in use");
    fails_in_one_line(&cluster.sh("trestle forward 999 0:80"), "Invalid job id specified for job 999");

    cluster.stop("slurmctld");
    assert!(is_echoed(&connect().unwrap(), 4));
    cluster.start_controller();
    if is_root() {
        let script = format!("exec 3<>/dev/tcp/127.0.0.1/{here}; echo hello >&3; head -n1 <&3");
        assert_eq!(cluster.sh(&script).stdout, "hello\n");
        assert_eq!(cluster.sh_as("nobody", &script).stdout, "");
        assert!(cluster.read("log/forward.out").contains("it comes from another user"));
    }

    let mut open = connect().unwrap();
    open.set_read_timeout(Some(PATIENCE)).unwrap();
    open.write_all(b"x").and_then(|()| open.read_exact(&mut [0])).unwrap();
    cluster.out(&format!("scancel {job}"));
    assert_eq!(open.read(&mut [0]).unwrap(), 0);
    wait_until("the command's end", || cluster.has_exited("forward"));
    assert!(cluster.read("log/forward.out").ends_with("status 0\n"));
}

#[test]
fn a_shell_and_ssh_see_the_jobs_gpus_and_rsync_copies_through_the_proxy() {
    let cluster = Cluster::builder().layout("daily").env("HOME", "@ROOT@/work").start();
    let job = cluster.out(
        ". $LAB/gpu.sh; start -N2 --gpus-per-node=1 >/dev/null
        job=$(submit -J lab -N2 --gpus-per-node=2 -D /usr -o /dev/null --wrap 'srun sleep 300')
        await_state $job RUNNING; echo $job",
    );
    assert_eq!(cluster.out(&format!("trestle shell {job} sh -c 'exit 7' 2>&1 || echo $?")), "7");
    fails_in_one_line(&cluster.sh(&format!("scontrol suspend {job}; trestle shell {job} true")), "is suspended");
    cluster.out(&format!("scontrol resume {job}"));
    let look = "echo $SLURM_JOB_ID $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES";
    let gpus = cluster.out(&format!(". $LAB/gpu.sh; gpus {job} | grep g1 | indexes | tr ' ' ,"));
    assert_eq!(cluster.out(&format!("echo '{look} $PWD' | trestle shell {job}")), format!("{job} g1 {gpus} /usr"));
    assert_eq!(cluster.out("trestle shell -w g2 lab printenv SLURMD_NODENAME"), "g2");
    assert_eq!(cluster.sh("trestle shell lab sh -c 'exit 7'").status, 7);
    fails_in_one_line(&cluster.sh("trestle shell -w c1 lab"), "not on c1");
    if have_program("script") {
        assert!(cluster.out("script -qec 'trestle shell lab tty' /dev/null").contains("/dev/pts/"));
    }

    if !std::path::Path::new("/usr/sbin/sshd").exists() {
        return skip("it needs /usr/sbin/sshd");
    }
    if cluster.sh("getent passwd $UID | grep -q 'sh$'").status != 0 {
        return skip("it needs a user with a login shell");
    }
    if !have_program("ssh") || !have_program("rsync") {
        return;
    }
    cluster.out("trestle ssh-config >config");
    for host in [&format!("job-{job}"), "job-lab", "lab"] {
        assert_eq!(cluster.out(&format!("ssh -F config {host} '{look}'")), format!("{job} g1 {gpus}"));
    }
    assert!(!cluster.out("ssh -F config -G other").contains("ssh-proxy"));
    cluster.sh("ssh -F config job-999 true").refused("Invalid job id specified for job 999");
    cluster.out(&format!(
        "head -c 3000000 /dev/urandom >data
        rsync -e 'ssh -F config' data job-{job}:$PWD/there
        rsync -e 'ssh -F config' job-{job}:$PWD/there back
        scp -F config job-{job}:$PWD/back again
        cmp data again"
    ));
    let ended = cluster.out(&format!(
        "ssh -F config lab 'touch {}/in; exec sleep 300' & await test -e in; scancel {job}; wait $! || echo it ended",
        cluster.path("work").display()
    ));
    assert_eq!(ended, "it ended");
}

#[test]
fn the_names_of_virtual_nodes_resolve_in_a_job() {
    let machine = Cluster::builder().env("TMPDIR", "@ROOT@").prepare();
    let script =
        "trestle up --virtual 2x1 -- srun -N2 sh -c 'getent ahostsv4 $(scontrol show hostnames | tail -n1) | head -n1'";
    for user in ["root", "nobody"] {
        let run = |script: &str| if is_root() { machine.sh_as(user, script) } else { machine.sh(script) };
        if run("unshare -Urm mount --bind /etc/hosts /etc/hosts").status != 0 {
            return skip("it needs user namespaces");
        }
        let found = run(&format!("TMPDIR=$PWD {script}")).success();
        assert_eq!(found.lines().filter(|line| line.starts_with("127.0.0.1 ")).count(), 2, "{found}");
    }
}
