//! Two controllers, on a shared folder or on PostgreSQL; and the state in PostgreSQL. Takeover times are printed.

use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use harness::{Cluster, is_root, skip, wait_until};
use nix::sys::signal::{Signal, kill};

use crate::state::WAITER;

/// Makes the commands after it those of the backup's host.
const THERE: &str = "export SLURM_CONF=$LAB_ROOT/spare/slurm.conf";

fn prepare() -> Cluster {
    Cluster::builder().layout("tiny").conf("SlurmctldHost=spare(127.0.0.2)\nMessageTimeout=60").prepare()
}

/// With a server of its own, which listens only on a socket in `pg`. Nothing names it yet.
pub fn with_postgres() -> Option<Cluster> {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let Some(bin) = versions.map(|version| version.path().join("bin")).find(|bin| bin.join("initdb").exists()) else {
        skip("it needs Debian's postgresql");
        return None;
    };
    let mut cluster = prepare();
    let user = if is_root() { "setpriv --reuid=nobody --regid=nogroup --clear-groups" } else { "" };
    let bin = bin.display();
    cluster.out(&format!(
        "cd $LAB_ROOT; mkdir -m 777 pg; ln -s {bin}/psql bin; {user} {bin}/initdb -N -A trust -U trestle --no-locale pg/data"
    ));
    let server = format!("exec {user} {bin}/postgres -D pg/data -k $LAB_ROOT/pg -h '' -c unix_socket_permissions=0700");
    cluster.spawn("postgres", &["bash", "-c", &server]);
    cluster.await_out(&psql("SELECT 1"), "1");
    Some(cluster)
}

fn psql(sql: &str) -> String {
    format!("psql -XAtq -v ON_ERROR_STOP=1 -h $LAB_ROOT/pg -U trestle postgres -c \"{sql}\"")
}

pub fn naming(socket_folder: &str) -> String {
    format!("[state]\npostgresql = 'host=@ROOT@/{socket_folder} user=trestle dbname=postgres'\n")
}

/// On 127.0.0.2, with files in `spare` that make this host the second of the two. With PostgreSQL it shares no folder.
fn start_backup(cluster: &mut Cluster) {
    cluster.out("cp -a $LAB_ROOT/etc $LAB_ROOT/spare");
    let host = service::short_hostname();
    let conf = cluster.read("etc/slurm.conf").replace(&format!("={host}("), "=first(");
    let mut conf = conf.replace("=spare(", &format!("={host}(")).replace("/slurmctld.", "/backup.");
    if cluster.path("etc/trestle.toml").exists() {
        cluster.write("spare/trestle.toml", &naming("pg"));
        conf += "StateSaveLocation=@ROOT@/spare/state\n";
    }
    cluster.write("spare/slurm.conf", &conf);
    cluster.spawn("backup", &["slurmctld", "-D", "-f", "@ROOT@/spare/slurm.conf"]);
    await_log(cluster, "backup", "standing by", 1);
}

#[track_caller]
fn await_log(cluster: &Cluster, daemon: &str, text: &str, times: usize) {
    wait_until(text, || cluster.read(&format!("log/{daemon}.log")).matches(text).count() >= times);
}

/// Waits until the backup serves for the `nth` time, and then until a job has run through it.
fn await_takeover(cluster: &Cluster, nth: usize, fault: &str) {
    let began = Instant::now();
    await_log(cluster, "backup", "serves cluster", nth);
    let serving = began.elapsed();
    assert_eq!(cluster.out(&format!("{THERE}; srun echo through the backup")), "through the backup");
    println!("{fault}: the backup served after {serving:.1?}, and a job had run after {:.1?}", began.elapsed());
}

/// Submits held jobs without a pause, and notes each that is acknowledged.
fn start_burst(cluster: &mut Cluster) {
    let burst = "for n in 1 2; do (i=0; until [ -e work/stop ]; do i=$((i+1))
                 echo $(sbatch --parsable -H -J burst$n.$i --wrap true) burst$n.$i; done >>work/acknowledged) & done; wait";
    cluster.spawn("burst", &["bash", "-c", burst]);
    await_submissions(cluster);
}

fn await_submissions(cluster: &Cluster) {
    let count = || cluster.read("work/acknowledged").lines().count();
    let before = count();
    wait_until("more submissions", || count() > before + 10);
}

fn check_burst_and_waiter(cluster: &mut Cluster, waiter: &str) {
    await_submissions(cluster);
    cluster.out("touch stop go");
    wait_until("the burst to end", || cluster.has_exited("burst"));
    assert_eq!(cluster.out("squeue -h -o '%i %j' | grep burst | sort"), cluster.out("sort acknowledged"));
    cluster.await_out(&format!("sacct -nXP -j {waiter} -o exitcode; cat up"), "3:0\nonce");
}

fn kill_and_hand_back(mut cluster: Cluster, store: &str) {
    cluster.start_daemons();
    start_backup(&mut cluster);
    let waiter = cluster.out(WAITER);
    start_burst(&mut cluster);
    cluster.kill("slurmctld");
    await_takeover(&cluster, 1, &format!("{store}, kill -9"));
    await_submissions(&cluster);
    cluster.spawn("slurmctld", &["slurmctld", "-D"]);
    await_log(&cluster, "slurmctld", "serves cluster", 2);
    check_burst_and_waiter(&mut cluster, &waiter);
    await_log(&cluster, "backup", "standing by", 2);
    cluster.out("scontrol shutdown");
    wait_until("both to stop", || cluster.has_exited("slurmctld") && cluster.has_exited("backup"));
}

#[test]
fn a_kill_loses_nothing_on_a_shared_folder() {
    kill_and_hand_back(prepare(), "shared folder");
}

#[test]
fn a_controller_whose_lock_is_given_away_stops_serving_and_nothing_is_lost() {
    let mut cluster = prepare();
    cluster.start_daemons();
    start_backup(&mut cluster);
    let waiter = cluster.out(WAITER);
    start_burst(&mut cluster);
    // A stand-in for an NFS lease that runs out: the lock stays with a file that no longer counts, and the log is shared.
    kill(cluster.pid("slurmctld"), Signal::SIGSTOP).unwrap();
    cluster.out("cd $LAB_ROOT/state; cp -p trestle.db copy; mv copy trestle.db");
    await_log(&cluster, "backup", "serves cluster", 1);
    cluster.out(&format!("{THERE}; echo $(submit -H -J burst0 --wrap true) burst0 >>acknowledged"));
    kill(cluster.pid("slurmctld"), Signal::SIGCONT).unwrap();
    await_log(&cluster, "slurmctld", "the lock of the state was lost", 1);
    await_log(&cluster, "slurmctld", "serves cluster", 2);
    check_burst_and_waiter(&mut cluster, &waiter);
    cluster.out("trestle backup checked");
}

#[test]
fn a_state_in_postgresql_of_an_older_format_is_migrated_once_its_lease_is_free() {
    let Some(mut cluster) = with_postgres() else { return };
    let folder = harness::repository("tests/formats/1");
    let read = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap();
    let mut old = Cluster::builder().conf(&read("nodes.conf")).file("gres.conf", &read("gres.conf")).prepare();
    let socket = cluster.path("pg");
    old.write("etc/trestle.toml", &naming("pg").replace("@ROOT@/pg", socket.to_str().unwrap()));
    cluster.out(&format!("psql -Xq -h $LAB_ROOT/pg -U trestle postgres <{}/postgresql.sql", folder.display()));

    // As a controller of the older release holds it.
    cluster.out(&psql("UPDATE trestle_lease SET expires = 'infinity'"));
    old.spawn("slurmctld", &["slurmctld", "-D"]);
    cluster.await_out(&psql("SELECT format, primary_waits_until > now() FROM trestle_head, trestle_lease"), "1|t");
    cluster.out(&psql("UPDATE trestle_lease SET expires = '-infinity'"));
    await_log(&old, "slurmctld", "serves cluster", 1);
    assert_eq!(old.out(&read("show.sh")), read("shown.txt").trim_end_matches('\n'));

    // All is in PostgreSQL, and what was kept is a backup.
    old.out("sacctmgr -i add account later");
    old.stop("slurmctld");
    old.out("rm $LAB_ROOT/state/trestle.cache*; trestle restore --replace $LAB_ROOT/state/trestle.format-1.db");
    old.start_controller();
    let shown = old.sh(&read("show.sh"));
    // Its jobs have no nodes to end them.
    old.kill("slurmctld");
    assert_eq!(shown.success(), read("shown.txt").trim_end_matches('\n'));
    cluster.stop("postgres");
}

#[test]
fn a_kill_loses_nothing_on_postgresql() {
    let Some(cluster) = with_postgres() else { return };
    cluster.write("etc/trestle.toml", &naming("pg"));
    kill_and_hand_back(cluster, "PostgreSQL");
}

#[derive(Clone, Copy, PartialEq)]
enum Road {
    Open,
    /// Nothing passes, and nothing is closed.
    Cut,
    /// Open until a statement with these bytes has passed, and then closed on that connection before the answer.
    LosesAnswerTo(&'static [u8]),
    /// Likewise, but cut before the message that ends the statement and commits it.
    CutWithin(&'static [u8]),
}

/// A way to the server through a socket in `road`.
fn lay_road(cluster: &Cluster) -> Arc<Mutex<Road>> {
    const SYNC: &[u8] = b"S\0\0\0\x04";
    fn carry(mut from: UnixStream, mut to: UnixStream, road: &Mutex<Road>) {
        let mut buffer = vec![0; 1 << 20];
        while let Ok(size @ 1..) = from.read(&mut buffer) {
            let mut bytes = &buffer[..size];
            let holds = |mark: &[u8]| buffer[..size].windows(mark.len()).any(|window| window == mark);
            let state = *road.lock().unwrap();
            match state {
                Road::LosesAnswerTo(mark) if holds(mark) => {
                    *road.lock().unwrap() = Road::Open;
                    from.shutdown(std::net::Shutdown::Both).unwrap();
                }
                Road::CutWithin(mark) if holds(mark) => {
                    *road.lock().unwrap() = Road::Cut;
                    to.write_all(bytes.strip_suffix(SYNC).unwrap_or(bytes)).unwrap();
                    bytes = if bytes.ends_with(SYNC) { SYNC } else { &[] };
                }
                _ => {}
            }
            while *road.lock().unwrap() == Road::Cut {
                std::thread::sleep(Duration::from_millis(20));
            }
            if to.write_all(bytes).is_err() {
                break;
            }
        }
        let _ = to.shutdown(std::net::Shutdown::Write);
    }
    cluster.out("mkdir -m 700 $LAB_ROOT/road");
    let listener = UnixListener::bind(cluster.path("road/.s.PGSQL.5432")).unwrap();
    let server: PathBuf = cluster.path("pg/.s.PGSQL.5432");
    let road = Arc::new(Mutex::new(Road::Open));
    let shared = Arc::clone(&road);
    std::thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let Ok(far) = UnixStream::connect(&server) else { continue };
            for (from, to) in [(near.try_clone().unwrap(), far.try_clone().unwrap()), (far, near)] {
                let road = Arc::clone(&shared);
                std::thread::spawn(move || carry(from, to, &road));
            }
        }
    });
    cluster.write("etc/trestle.toml", &naming("road"));
    road
}

#[test]
fn a_controller_cut_off_from_postgresql_is_replaced_and_comes_back() {
    let Some(mut cluster) = with_postgres() else { return };
    let road = lay_road(&cluster);
    cluster.start_daemons();
    start_backup(&mut cluster);
    let waiter = cluster.out(WAITER);
    start_burst(&mut cluster);
    // The worst moment: the primary's commit holds the lock that a takeover needs.
    *road.lock().unwrap() = Road::CutWithin(b"burst");
    await_takeover(&cluster, 1, "PostgreSQL, partition");
    await_log(&cluster, "slurmctld", "has lost its lease", 1);
    await_submissions(&cluster);
    *road.lock().unwrap() = Road::Open;
    await_log(&cluster, "slurmctld", "serves cluster", 2);
    check_burst_and_waiter(&mut cluster, &waiter);
}

#[test]
fn nodes_leave_a_controller_that_hangs() {
    let Some(mut cluster) = with_postgres() else { return };
    cluster.write("etc/trestle.toml", &naming("pg"));
    cluster.start_daemons();
    start_backup(&mut cluster);
    let waiter = cluster.out(WAITER);
    start_burst(&mut cluster);
    kill(cluster.pid("slurmctld"), Signal::SIGSTOP).unwrap();
    await_takeover(&cluster, 1, "PostgreSQL, SIGSTOP");
    kill(cluster.pid("slurmctld"), Signal::SIGCONT).unwrap();
    await_log(&cluster, "slurmctld", "serves cluster", 2);
    check_burst_and_waiter(&mut cluster, &waiter);
}

#[test]
fn a_commit_that_is_fenced_or_unanswered_acknowledges_and_launches_nothing() {
    let Some(mut cluster) = with_postgres() else { return };
    let road = lay_road(&cluster);
    cluster.add_conf("AccountingStorageType=accounting_storage/slurmdbd");
    cluster.start_daemons();

    *road.lock().unwrap() = Road::LosesAnswerTo(b"unanswered");
    cluster.out("sbatch -W -J unanswered --wrap 'echo once >>ran'");
    assert_eq!(cluster.out("sacct -nXP -o jobname; cat ran"), "unanswered\nonce");
    cluster.out("sbatch -H -J held --wrap 'touch launched'");
    *road.lock().unwrap() = Road::LosesAnswerTo(b"physics");
    cluster.sh("sacctmgr -i add account physics").refused("may have been made all the same");
    assert_eq!(cluster.out("sacctmgr -nP show account physics format=account"), "physics");

    // As if another had taken over while this one still believes in its lease. The check keeps it from a new epoch.
    let fence = "UPDATE trestle_head SET epoch = epoch + 1 RETURNING sequence";
    cluster.out(&psql("ALTER TABLE trestle_terms ADD CHECK (false) NOT VALID"));
    let sequence = cluster.out(&psql(fence));
    cluster.add_conf("MessageTimeout=2");
    assert_ne!(cluster.sh("scontrol release 2").status, 0);
    await_log(&cluster, "slurmctld", "moved on to another epoch", 1);
    assert_eq!(cluster.out(&psql("SELECT sequence FROM trestle_head")), sequence);
    assert!(!cluster.path("work/launched").exists());
}

#[test]
fn the_state_moves_to_postgresql_and_back_under_a_running_job() {
    let Some(mut cluster) = with_postgres() else { return };
    cluster.start_daemons();
    cluster.out("sbatch -W -J before --wrap true; sbatch -H -J held --wrap 'echo kept'");
    let waiter = cluster.out(WAITER);
    cluster.sh("trestle move-state").refused("names no database");
    cluster.write("etc/trestle.toml", "[state]\npostgresql = 'postgresql://me:secret@/db'");
    cluster.sh("trestle check").refused("holds a password");
    cluster.write("etc/trestle.toml", &naming("pg"));
    cluster.sh("scontrol reconfigure").refused("a change of state.postgresql needs a restart");
    cluster.sh("trestle move-state").refused("stop every slurmctld first");
    cluster.kill("slurmctld");
    cluster.sh("timeout 60 slurmctld -D").refused("move it there with `trestle move-state`");
    cluster.out("trestle move-state");
    cluster.start_controller();
    cluster.out("scontrol release 2; await_end 2; trestle backup saved; srun -J since true");

    // A cache of the state that a restore has replaced is not trusted.
    cluster.sh("trestle restore --replace saved").refused("stop every slurmctld first");
    cluster.stop("slurmctld");
    cluster.sh("trestle restore saved").refused("with --replace it is set aside");
    assert!(cluster.out("trestle restore --replace saved").contains("next job id 5\n"));
    cluster.start_controller();
    cluster.out("srun -J after true");
    cluster.await_out("squeue -h -n after", "");
    let history = |cluster: &Cluster| cluster.out("sacct -nXP -o jobname | xargs");
    assert_eq!(history(&cluster), "before held waiter since after");

    // Nor is a damaged one, nor one from before deletions that have been forgotten.
    cluster.stop("slurmctld");
    cluster.out("cp $LAB_ROOT/state/trestle.cache-0.db old; truncate -s 20000 $LAB_ROOT/state/trestle.cache-0.db");
    cluster.start_controller();
    cluster.out("scancel $(submit -H -J cancelled --wrap true)");
    cluster.stop("slurmctld");
    let deletions = psql("SELECT count(*) FROM trestle_rows WHERE value = '' AND sequence < 1000000");
    assert_ne!(cluster.out(&deletions), "0");
    cluster.out(&psql("UPDATE trestle_head SET sequence = sequence + 1000000"));
    cluster.start_controller();
    assert_eq!(cluster.out(&deletions), "0");
    cluster.stop("slurmctld");
    cluster.out("rm $LAB_ROOT/state/trestle.cache-0.db*; cp old $LAB_ROOT/state/trestle.cache-0.db");
    cluster.start_controller();
    assert_eq!(cluster.read("log/slurmctld.log").matches("the whole state is read").count(), 4);

    cluster.out("trestle backup saved");
    cluster.stop("slurmctld");
    cluster.sh("sed s/=lab$/=other/ $SLURM_CONF >$SLURM_CONF.2; slurmctld -D -f $SLURM_CONF.2").refused("cluster lab");
    cluster.out(&psql("DROP TABLE trestle_head"));
    cluster.sh("timeout 60 slurmctld -D").refused("PostgreSQL holds no state, though");
    cluster.sh("rm $LAB_ROOT/etc/trestle.toml; timeout 60 slurmctld -D").refused("it is missing");
    cluster
        .out("trestle restore saved; trestle restore --replace --as-is $LAB_ROOT/state/trestle.cache-0.db; touch go");
    cluster.start_controller();
    cluster.await_out(&format!("field {waiter} ExitCode; cat up slurm-2.out"), "ExitCode=3:0\nonce\nkept");
    assert_eq!(history(&cluster), "before held waiter since after cancelled");
}
