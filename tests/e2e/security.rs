//! What an ordinary user cannot do to a cluster, under each kind of authentication, and the limits on a request.

use std::io::Write;
use std::time::{Duration, Instant};

use conf::ClientConfig;
use harness::{Cluster, PATIENCE, have_program, have_root, wait_until};
use proto::node::{FromNode, Registration, ToNode};
use proto::transport::{self, Auth, Channel, Dialer, Key, Label, Munge, Opening, local};
use proto::{Request, Response, control, query};

const NOBODY: u32 = 65_534;

fn soon() -> Option<Instant> {
    Some(Instant::now() + PATIENCE)
}

fn settings(cluster: &Cluster) -> ClientConfig {
    ClientConfig::load_from(&cluster.path("etc/slurm.conf")).unwrap()
}

fn dialer(cluster: &Cluster, auth: Auth) -> Dialer {
    Dialer::new(vec![("127.0.0.1".into(), settings(cluster).slurmctld_port)], auth, PATIENCE)
}

fn connect(cluster: &Cluster) -> Channel {
    Channel::local(local::connect(&settings(cluster).controller_socket()).unwrap(), Label::default())
}

/// Runs on a thread that the kernel takes for nobody's.
fn as_nobody<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let become_nobody = || {
        // SAFETY: it takes no pointers. Unlike the C library's wrapper, the system call changes this thread alone.
        assert_eq!(unsafe { libc::syscall(libc::SYS_setresuid, -1, NOBODY, -1) }, 0);
        work()
    };
    std::thread::scope(|scope| scope.spawn(become_nobody).join().unwrap())
}

fn refusal(channel: &mut Channel) -> proto::Refusal {
    match channel.receive(soon()).unwrap() {
        Response::Refused(refusal) => refusal,
        other => panic!("not refused: {other:?}"),
    }
}

fn claim_root_and_shut_down(mut channel: Channel) -> Channel {
    channel.queue(&Opening::Command { uid: 0, gid: 0, host: "here".into() }).unwrap();
    channel.queue(&Request::Control(control::Request::Shutdown { nodes: true })).unwrap();
    channel
}

fn with_munge() -> Cluster {
    let mut cluster =
        Cluster::builder().layout("tiny").conf("AuthType=auth/munge\nAuthInfo=socket=@ROOT@/munge.sock").prepare();
    cluster.out("mv $LAB_ROOT/etc/slurm.key $LAB_ROOT/munge.key");
    let files =
        "--socket=munge.sock --key-file=munge.key --pid-file=munge.pid --seed-file=munge.seed".replace('=', "=@ROOT@/");
    cluster.spawn("munged", &["sh", "-c", &format!("PATH=$PATH:/usr/sbin exec munged -F -f {files}")]);
    wait_until("munged", || cluster.path("munge.sock").exists());
    cluster.start_daemons();
    cluster
}

/// Replaces the controller by one that nobody runs, on the same port, with a key of nobody's choosing.
fn start_impostor(cluster: &mut Cluster) {
    cluster.stop("slurmctld");
    let own = "SlurmUser=nobody\nStateSaveLocation=@ROOT@/work/state\nSlurmctldPidFile=@ROOT@/work/ctld.pid\n\
               SlurmctldLogFile=@ROOT@/work/ctld.log\n";
    cluster.write("work/slurm.conf", &(cluster.read("etc/slurm.conf") + own));
    cluster.sh_as("nobody", "umask 077; head -c 64 /dev/urandom >slurm.key").success();
    let ids = ["--reuid=65534", "--regid=65534", "--clear-groups"];
    cluster.spawn("impostor", &[&["setpriv"], &ids[..], &["slurmctld", "-D", "-f", "@ROOT@/work/slurm.conf"]].concat());
    wait_until("the impostor", || cluster.read("work/ctld.log").contains("serves cluster"));
}

#[test]
fn a_user_cannot_pose_as_root_or_a_daemon_without_the_key() {
    if !have_root() {
        return;
    }
    let cluster = Cluster::start("tiny");
    cluster.sh_as("nobody", "cat $LAB_ROOT/etc/slurm.key").refused("Permission denied");
    let owner = cluster.sh_as("nobody", "USER=root LOGNAME=root sbatch -H --wrap true >/dev/null; squeue -h -o %u");
    assert_eq!(owner.success(), "nobody");
    cluster.sh_as("nobody", "scontrol reconfigure").refused("Invalid user id");

    let mut channel = claim_root_and_shut_down(as_nobody(|| connect(&cluster)));
    assert!(refusal(&mut channel).notes[0].contains("malformed"));
    refusal(&mut channel);

    let guess = dialer(&cluster, Auth::Key(Key::from_secret(b"a guess"))).connect();
    assert!(matches!(guess, Err(transport::Error::Authentication(_))));
    assert_eq!(cluster.out("srun echo alive"), "alive");
}

#[test]
fn a_user_cannot_pose_as_the_controller_without_the_key() {
    if !have_root() {
        return;
    }
    let mut cluster = Cluster::start("tiny");
    start_impostor(&mut cluster);
    wait_until("the node to refuse", || cluster.read("log/slurmd.n1.log").contains("different keys"));
    cluster.sh("sbatch --wrap true").refused("Protocol authentication error");
    // A command does not trust a socket in the right place either, if the wrong user holds it.
    cluster.stop("slurmd.n1");
    cluster.add_conf("MessageTimeout=1");
    cluster.out("ln -s work/ctld.sock $LAB_ROOT/slurmctld.sock");
    cluster.sh("sbatch --wrap true").refused("held by uid 65534");
    assert_eq!(cluster.sh_as("nobody", "SLURM_CONF=$PWD/slurm.conf squeue -h").success(), "");
}

#[test]
fn munge_proves_users_nodes_and_the_controller() {
    if !have_root() || !have_program("munge") {
        return;
    }
    let mut cluster = with_munge();
    assert_eq!(
        cluster.sh_as("nobody", "sbatch -W -o out --wrap 'srun id -un' >/dev/null; cat out").success(),
        "nobody"
    );

    let munge = Munge::load(Some(&cluster.path("munge.sock"))).unwrap();
    let dialer = dialer(&cluster, Auth::Munge { munge, controller_uid: 0 });
    refusal(&mut claim_root_and_shut_down(as_nobody(|| dialer.connect().unwrap())));

    let mut node = as_nobody(|| dialer.connect().unwrap());
    node.queue(&Opening::Node).unwrap();
    node.queue(&FromNode::Register(Box::new(Registration { name: "n1".into(), ..Registration::default() }))).unwrap();
    assert!(matches!(node.receive::<ToNode>(soon()), Err(transport::Error::Closed)));

    // A true credential of root's, overheard somewhere, is good for no connection.
    let overheard = cluster.out("munge -S $LAB_ROOT/munge.sock -s 'dialler '");
    let socket = std::net::TcpStream::connect(("127.0.0.1", settings(&cluster).slurmctld_port)).unwrap();
    let mut channel = Channel::dial(socket, &Key::for_munge(), &[]).unwrap();
    channel.receive_frame(soon()).unwrap();
    channel.queue_frame(overheard.as_bytes()).unwrap();
    assert!(matches!(claim_root_and_shut_down(channel).receive::<Response>(soon()), Err(transport::Error::Closed)));
    assert_eq!(cluster.out("srun echo alive"), "alive");

    start_impostor(&mut cluster);
    cluster.sh("sbatch --wrap true").refused("the port is held by uid 65534");
    wait_until("the node to refuse", || cluster.read("log/slurmd.n1.log").contains("held by uid 65534"));
}

#[test]
fn an_oversized_request_is_refused_and_changes_nothing() {
    let cluster = Cluster::builder().layout("tiny").conf("SchedulerParameters=max_script_size=1000").start();
    cluster.sh("printf '#!/bin/sh\\n#%2000s\\n' | sbatch").refused("the script has 2012 bytes, and the limit is 1000");
    cluster.sh("sbatch -J $(printf %02000d 0) --wrap true").refused("parameter too long");

    let mut socket = local::connect(&settings(&cluster).controller_socket()).unwrap();
    let mut channel = Channel::local(socket.try_clone().unwrap(), Label::default());
    channel.flush().unwrap();
    socket.write_all(&u32::MAX.to_be_bytes()).unwrap();
    assert_eq!(refusal(&mut channel).phrase, "Insane message length");

    let mut channel = connect(&cluster);
    // On a busy host, encoding the request can outlast the time for a handshake.
    channel.flush().unwrap();
    let targets = vec![control::Target::default(); transport::MAX_VALUES];
    channel
        .queue(&Request::Query(query::Request::Jobs(Box::new(query::JobQuery { targets, ..Default::default() }))))
        .unwrap();
    assert_eq!(refusal(&mut channel).notes, ["a request may hold 1000000 values"]);
    assert_eq!(cluster.out("squeue -h -t all"), "");
}

#[test]
fn one_users_connections_and_unread_replies_keep_nobody_else_out() {
    if !have_root() || !have_program("prlimit") {
        return;
    }
    let mut cluster = Cluster::builder().layout("tiny").prepare();
    cluster.spawn("slurmctld", &["prlimit", "--nofile=200", "slurmctld", "-D"]);
    cluster.start_node("n1");
    cluster.await_idle();
    let held: Vec<Channel> = as_nobody(|| {
        let open = |index| {
            let mut channel = connect(&cluster);
            channel.queue(&Request::Query(query::Request::Ping)).unwrap();
            assert_eq!(channel.receive::<Response>(soon()).unwrap(), Response::Query(query::Reply::Pong));
            // Some ask for more than a socket holds, and never read it.
            for _ in 0..if index < 4 { 200 } else { 0 } {
                channel.queue(&Request::Query(query::Request::Config)).unwrap();
            }
            channel.flush().unwrap();
            channel
        };
        (0..100).map(open).collect()
    });
    let port = ([127, 0, 0, 1], settings(&cluster).slurmctld_port).into();
    let silent: Vec<_> =
        (0..150).map(|_| std::net::TcpStream::connect_timeout(&port, Duration::from_secs(30)).unwrap()).collect();
    cluster.add_conf("MessageTimeout=2");
    cluster.sh_as("nobody", "squeue").refused("a user may have 100 commands connected");

    cluster.add_conf("MessageTimeout=60");
    cluster.kill("slurmd.n1");
    cluster.start_node("n1");
    assert_eq!(cluster.sh_as("daemon", "scontrol show config >/dev/null && srun id -un").success(), "daemon");
    drop((held, silent));
    cluster.sh_as("nobody", "squeue").success();
}

/// With it, no allowance comes back however slowly a flood is served. It stands in the future, or waits would spin.
const STOPPED_CLOCK: &str = "#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock != CLOCK_MONOTONIC) return syscall(SYS_clock_gettime, clock, time);
    *time = (struct timespec){.tv_sec = 1000000000};
    return 0;
}
";

#[test]
fn a_user_past_the_request_rate_is_refused_and_nobody_else_is() {
    const BURST: usize = 20_000;
    const AT_ONCE: usize = 100;
    const CAUSE: &str = "a user may make 5000 requests a second, after a burst of 20000";
    if !have_root() {
        return;
    }
    let mut cluster = Cluster::builder().layout("tiny").prepare();
    cluster.write("work/clock.c", STOPPED_CLOCK);
    cluster.out("cc -shared -fPIC -o clock.so clock.c");
    cluster.spawn("slurmctld", &["env", "LD_PRELOAD=@ROOT@/work/clock.so", "slurmctld", "-D"]);
    wait_until("the controller", || cluster.sh("scontrol ping").stdout.contains(" is UP"));

    let ping = Request::Query(query::Request::Ping);
    let use_up_burst = |channel: &mut Channel| {
        for _ in 0..BURST / AT_ONCE {
            (0..AT_ONCE).for_each(|_| channel.queue(&ping).unwrap());
            for _ in 0..AT_ONCE {
                assert_eq!(channel.receive::<Response>(soon()).unwrap(), Response::Query(query::Reply::Pong));
            }
        }
    };
    let mut flood = as_nobody(|| connect(&cluster));
    use_up_burst(&mut flood);
    flood.queue(&ping).unwrap();
    assert_eq!(refusal(&mut flood).notes, [CAUSE]);
    assert_eq!(cluster.sh_as("daemon", "sbatch -QH --wrap true; squeue -h -o %u").success(), "daemon");

    let mut roots = connect(&cluster);
    use_up_burst(&mut roots);
    assert_eq!(cluster.out("squeue -h -o %u"), "daemon");

    // A command tries again until MessageTimeout, which on a busy host may pass before any answer.
    cluster.add_conf("MessageTimeout=1");
    wait_until("squeue to give the cause", || {
        let said = cluster.sh_as("nobody", "squeue").stderr;
        said.contains("Rate limit exceeded") && said.contains(CAUSE)
    });
    cluster.kill("slurmctld");
}
