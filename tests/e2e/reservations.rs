//! The keys of slurm.conf that concern reservations.

use harness::{Cluster, have_root};

const CREATE: &str = "scontrol create reservation=class Users=nobody Nodes=n1 StartTime=now";

#[test]
fn programs_run_once_as_a_reservation_begins_and_ends() {
    let script = |word: &str| format!("#!/bin/sh\necho {word} \"$1\" >>@ROOT@/work/told\n");
    let mut cluster = Cluster::builder()
        .layout("tiny")
        .conf("ResvProlog=@ROOT@/etc/begins\nResvEpilog=@ROOT@/etc/ends")
        .script("begins", &script("begins"))
        .script("ends", &script("ends"))
        .start();
    cluster.out(&format!("{CREATE}-60 Duration=60"));
    cluster.await_out("cat told", "begins class");
    cluster.restart_controller();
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
