//! The keys of slurm.conf that concern reservations.

use harness::{Cluster, have_root};

const CREATE: &str = "scontrol create reservation=class Users=nobody Nodes=n1 StartTime=now";

#[test]
fn programs_run_as_a_reservation_begins_and_ends_and_a_crash_loses_none() {
    // The very first run does nothing, and lasts as long as its controller.
    let script = |word: &str| {
        let crash = "mkdir crashed 2>/dev/null && exec tail -f --pid=$PPID /dev/null";
        format!("#!/bin/sh\ncd @ROOT@/work\n{crash}\necho {word} \"$1\" >>told\n")
    };
    let mut cluster = Cluster::builder()
        .layout("tiny")
        .conf("ResvProlog=@ROOT@/etc/begins\nResvEpilog=@ROOT@/etc/ends")
        .script("begins", &script("begins"))
        .script("ends", &script("ends"))
        .start();
    cluster.out(&format!("{CREATE}-60 Duration=60"));
    cluster.await_out("ls -d crashed", "crashed");
    cluster.restart_controller();
    cluster.await_out("cat told", "begins class");
    cluster.out("scontrol update reservation=class EndTime=now");
    cluster.await_out("cat told", "begins class\nends class");
}

#[test]
fn user_resv_delete_lets_a_reservations_users_delete_it() {
    if !have_root() {
        return;
    }
    let cluster = Cluster::builder().layout("tiny").conf("SlurmctldParameters=user_resv_delete").start();
    cluster.out(&format!("{CREATE} Duration=60"));
    cluster.sh_as("daemon", "scontrol delete reservation=class").refused("Invalid user id");
    cluster.sh_as("nobody", "scontrol delete reservation=class").success();
}
