//! Guarantees on a quiet cluster: who borrows, who gives way, and who goes first.

use JobState::{Pending, Running};
use proto::accounting::Entity::{Account, User};
use proto::accounting::QuotaRow;
use proto::control::{Entity, JobAction, Verb};
use proto::{JobId, JobState};
use trestle_core::accounts::{Guarantees, Tally, Tres};

use crate::users::cluster;
use crate::world::World;

const LONG: u32 = 1_000_000;
const TWO_NODES: &str = "NodeName=n[1-2] CPUs=8 RealMemory=8000 Gres=gpu:4";
const MAIN: &str = "PartitionName=main Nodes=ALL Default=YES";

/// Each of `accounts` is the settings of one, beginning with its name.
fn with_accounts(slurm_conf: &str, accounts: &[&str]) -> World {
    let mut world = cluster(&format!("AccountingStorageType=accounting_storage/slurmdbd\n{slurm_conf}"));
    for settings in accounts {
        world.add(Account, &format!("Name={settings}"));
        world.add(User, &format!("Name=first Account={}", settings.split(' ').next().unwrap()));
    }
    world
}

/// Red and blue own half each, and green nothing.
fn halves(partition: &str) -> World {
    let accounts = ["red GuaranteedTRES=gres/gpu=4", "blue GuaranteedTRES=gres/gpu=4", "green"];
    with_accounts(&format!("{TWO_NODES}\n{MAIN} {partition}"), &accounts)
}

fn start(world: &mut World, account: &str, gpus: u32) -> JobId {
    world.submit(LONG, &format!("account={account} gres=gpu:{gpus}"))
}

fn start_many(world: &mut World, account: &str, count: usize) -> Vec<JobId> {
    (0..count).map(|_| start(world, account, 1)).collect()
}

fn borrowers(world: &World) -> Vec<JobId> {
    let borrowing = world.snapshot.jobs.iter().filter(|job| job.is_started() && job.run().unwrap().borrows);
    borrowing.map(|job| job.id).collect()
}

/// The jobs that have been given notice or requeued.
fn disturbed(world: &World) -> Vec<JobId> {
    world.snapshot.jobs.iter().filter(|job| job.attempt > 0 || job.notice().is_some()).map(|job| job.id).collect()
}

fn cancel(world: &mut World, id: JobId) {
    world.act(id, JobAction::Cancel).unwrap();
    world.run_for(5);
}

#[test]
fn the_youngest_borrowers_give_way_after_their_grace_even_through_a_restart() {
    let mut world = halves("GraceTime=100");
    let red = start_many(&mut world, "red", 8);
    assert_eq!(borrowers(&world), red[4..]);
    let blue = start(&mut world, "blue", 2);
    assert_eq!(disturbed(&world), red[6..]);
    assert!(world.why(blue).contains("when these jobs have left"));
    world.restart();
    world.run_for(90);
    assert_eq!((world.state(blue), disturbed(&world)), (Pending, red[6..].to_vec()));
    world.run_for(15);
    assert_eq!((world.state(blue), borrowers(&world)), (Running, red[4..6].to_vec()));
    assert_eq!([world.state(red[6]), world.state(red[7])], [Pending; 2]);
    assert!(world.why(red[4]).contains("it uses 6, borrows 2 and lends 0"));
    assert!(world.why(blue).contains("it uses 2, borrows 0 and lends 2"));
}

#[test]
fn one_large_borrower_gives_way_before_two_younger_ones() {
    let mut world = halves("");
    start(&mut world, "red", 4);
    let large = start(&mut world, "green", 2);
    start_many(&mut world, "green", 2);
    start(&mut world, "blue", 2);
    assert_eq!(disturbed(&world), [large]);
}

#[test]
fn an_account_reclaims_no_more_than_its_guarantee() {
    for extra in ["", "borrow=0"] {
        let mut world = halves("GraceTime=100");
        let green = start_many(&mut world, "green", 8);
        world.submit(LONG, &format!("account=blue gres=gpu:1 array=1-3 {extra}"));
        world.submit(LONG, &format!("account=blue gres=gpu:1 time=500 array=1-20 {extra}"));
        assert_eq!(disturbed(&world), green[4..]);
        world.run_for(110);
        assert_eq!((disturbed(&world), borrowers(&world)), (green[4..].to_vec(), green[..4].to_vec()));
    }
}

#[test]
fn a_job_does_not_reclaim_while_its_account_borrows() {
    let mut world = halves("");
    let large = world.submit(LONG, "account=red nodes=2 gres=gpu:4");
    let small = start(&mut world, "red", 1);
    assert_eq!((borrowers(&world), world.state(small), disturbed(&world)), (vec![large], Pending, vec![]));
}

#[test]
fn an_owner_passes_the_queue_and_is_safe_from_preemption() {
    let preempting =
        "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\nPartitionName=high Nodes=ALL PriorityTier=2";
    let mut world = halves(&format!("\n{preempting}"));
    let red = start(&mut world, "red", 4);
    let greedy = world.submit(LONG, "account=green partition=high nodes=2 gres=gpu:4");
    let blue = start(&mut world, "blue", 4);
    assert_eq!([red, greedy, blue].map(|id| world.state(id)), [Running, Pending, Running]);
    assert_eq!(disturbed(&world), [0_u32; 0]);
}

#[test]
fn owners_and_borrowers_that_come_in_turn_leave_a_whole_node_to_take_back() {
    for order in [["red", "green"], ["green", "red"]] {
        let mut world = halves("");
        let ids: Vec<JobId> = order.repeat(4).into_iter().map(|account| start(&mut world, account, 1)).collect();
        let green = borrowers(&world);
        assert!(ids.iter().all(|&id| world.state(id) == Running) && green.len() == 4);
        let blue = world.submit(LONG, "account=blue nodes=1 exclusive=");
        world.run_for(5);
        assert_eq!((world.state(blue), disturbed(&world)), (Running, green));
    }
}

#[test]
fn scattered_owners_change_places_with_their_accounts_borrowers() {
    let mut world = halves("");
    let red = start_many(&mut world, "red", 8);
    cancel(&mut world, red[0]);
    cancel(&mut world, red[1]);
    assert_eq!(borrowers(&world), red[6..]);
    let blue = world.submit(LONG, "account=blue nodes=1 gres=gpu:4");
    world.run_for(5);
    assert_eq!((world.state(blue), disturbed(&world)), (Running, red[2..4].to_vec()));
    assert_eq!(borrowers(&world), [0_u32; 0]);
}

#[test]
fn a_job_that_may_not_borrow_starts_when_the_share_frees() {
    let mut world = halves("");
    let first = start(&mut world, "red", 4);
    let careful =
        ["borrow=0", "requeue=0"].map(|option| world.submit(LONG, &format!("account=red gres=gpu:1 {option}")));
    let plain = world.submit(LONG, "account=green requeue=0");
    assert_eq!(careful.map(|id| world.reason(id)), ["AssocGuarantee"; 2]);
    assert!(world.why(careful[0]).contains("--borrow"));
    assert_eq!((world.state(plain), borrowers(&world)), (Running, vec![]));
    cancel(&mut world, first);
    assert_eq!(careful.map(|id| world.state(id)), [Running; 2]);
}

#[test]
fn guarantees_shrink_with_the_nodes_and_grow_back() {
    let mut world = halves("");
    let red: Vec<JobId> = (0..4).map(|_| world.submit(LONG, "account=red gres=gpu:1 nodelist=n1")).collect();
    world.administer(Verb::Update, Entity::Node, "NodeName=n2 State=DOWN Reason=test").unwrap();
    assert_eq!(borrowers(&world), red[2..]);
    let blue = start_many(&mut world, "blue", 3);
    world.run_for(5);
    assert_eq!((disturbed(&world), world.state(blue[1]), world.state(blue[2])), (red[2..].to_vec(), Running, Pending));
    world.administer(Verb::Update, Entity::Node, "NodeName=n2 State=RESUME").unwrap();
    world.run_for(10);
    assert_eq!((world.state(blue[2]), borrowers(&world)), (Running, vec![]));
}

#[test]
fn running_jobs_follow_a_change_of_the_guarantees() {
    let mut world = with_accounts(&format!("{TWO_NODES}\n{MAIN}"), &["red"]);
    let red = start_many(&mut world, "red", 2);
    world.submit(LONG, "account=red gres=gpu:1 requeue=0");
    assert_eq!(world.change_account("red", "GuaranteedTRES=gres/gpu=2"), None);
    assert_eq!(borrowers(&world), red[1..]);
    assert_eq!(world.change_account("red", "GuaranteedTRES=gres/gpu=-1"), None);
    assert_eq!(borrowers(&world), [0_u32; 0]);
}

#[test]
fn siblings_borrow_first_and_give_way_last() {
    let accounts = [
        "lab",
        "red Parent=lab GuaranteedTRES=gres/gpu=2",
        "blue Parent=lab GuaranteedTRES=gres/gpu=2",
        "other GuaranteedTRES=gres/gpu=4",
        "green",
    ];
    let mut world = with_accounts(&format!("{TWO_NODES}\n{MAIN}"), &accounts);
    start(&mut world, "red", 2);
    let green = start_many(&mut world, "green", 7);
    let sibling = start(&mut world, "red", 1);
    cancel(&mut world, green[0]);
    assert_eq!([world.state(sibling), world.state(green[6])], [Running, Pending]);
    start(&mut world, "other", 1);
    assert_eq!(disturbed(&world), [green[5]]);
}

#[test]
fn the_borrower_that_has_used_less_goes_first() {
    let accounts = ["red GuaranteedTRES=gres/gpu=8", "heavy", "light"];
    let mut world = with_accounts(&format!("{TWO_NODES}\n{MAIN}"), &accounts);
    let first = world.submit(LONG, "account=heavy nodes=2 gres=gpu:4");
    let waiting =
        ["heavy", "light"].map(|account| world.submit(LONG, &format!("account={account} nodes=2 gres=gpu:4")));
    world.run_for(700);
    cancel(&mut world, first);
    assert_eq!(waiting.map(|id| world.state(id)), [Pending, Running]);
}

#[test]
fn a_guarantee_of_a_type_covers_that_type_alone() {
    let nodes =
        "NodeName=a1 CPUs=8 RealMemory=8000 Gres=gpu:a100:4\nNodeName=h1 CPUs=8 RealMemory=8000 Gres=gpu:h100:4";
    let mut world = with_accounts(&format!("{nodes}\n{MAIN}"), &["red GuaranteedTRES=gres/gpu:h100=4", "green"]);
    let careful = world.submit(LONG, "account=green gres=gpu:4 borrow=0");
    let second = world.submit(LONG, "account=green gres=gpu:1 borrow=0");
    let borrower = start(&mut world, "green", 4);
    assert_eq!((world.nodelist(careful), world.state(second), borrowers(&world)), ("a1", Pending, vec![borrower]));
    let red = start(&mut world, "red", 2);
    world.run_for(5);
    assert_eq!((world.nodelist(red), disturbed(&world)), ("h1", vec![borrower]));
}

#[test]
fn no_more_is_promised_than_the_cluster_or_a_parent_has() {
    let accounts =
        ["lab GuaranteedTRES=gres/gpu=6", "red Parent=lab GuaranteedTRES=gres/gpu=4", "blue Parent=lab", "out"];
    let mut world = with_accounts(&format!("{TWO_NODES}\n{MAIN}"), &accounts);
    for (account, settings, cause) in [
        ("blue", "GuaranteedTRES=gres/gpu=3", "than account lab has"),
        ("blue", "GuaranteedTRES=cpu=1", "than account lab has"),
        ("lab", "GuaranteedTRES=gres/gpu=3", "than account lab has"),
        ("out", "GuaranteedTRES=gres/gpu=3", "than the cluster has"),
        ("red", "Parent=root", "than the cluster has"),
        ("out", "GuaranteedTRES=gres/gpu:h100=1", "Invalid TRES"),
        ("out", "GuaranteedTRES=node=1", "Invalid value"),
        ("out", "GuaranteedTRES=gres/gpu", "Invalid value"),
    ] {
        let refusal = world.change_account(account, settings).unwrap_or_default();
        assert!(refusal.contains(cause), "{account} {settings}: {refusal}");
    }
    // Blue has what its parent has not given to red.
    let blue = start_many(&mut world, "blue", 3);
    assert_eq!(borrowers(&world), blue[2..]);
}

#[test]
fn a_type_counts_whole_beside_a_smaller_guarantee_of_any_type() {
    let nodes = "NodeName=n[1-2] CPUs=8 RealMemory=8000 Gres=gpu:a100:4";
    let accounts = ["red GuaranteedTRES=gres/gpu=4", "blue GuaranteedTRES=gres/gpu=4"];
    let mut world = with_accounts(&format!("{nodes}\n{MAIN}"), &accounts);
    // Red could then have none of them.
    let refusal = world.change_account("blue", "GuaranteedTRES=gres/gpu:a100=8").unwrap_or_default();
    assert!(refusal.contains("than the cluster has"), "{refusal}");
    assert_eq!(world.change_account("blue", "GuaranteedTRES=gres/gpu:a100=4"), None);
}

#[test]
fn a_user_who_is_not_in_an_account_borrows_and_is_told_why() {
    let mut world = halves("");
    world.add(Account, "Name=closed Parent=blue GuaranteedTRES=gres/gpu=2");
    let job = start(&mut world, "closed", 1);
    assert_eq!(borrowers(&world), [job]);
    assert!(world.why(job).contains("no association with that account"), "{}", world.why(job));
}

#[test]
fn what_is_borrowed_is_lent_in_proportion_to_what_is_unused() {
    let accounts = ["red GuaranteedTRES=gres/gpu=2", "blue GuaranteedTRES=gres/gpu=4", "green"];
    let world = with_accounts(&format!("{TWO_NODES}\n{MAIN}"), &accounts);
    let mut tally = Tally::over(Guarantees::clone(&world.snapshot.policy.guarantees), 100, 200);
    // Two of its five are promised to nobody.
    tally.add(0, "green", &Tres::from_counts(&[("gres/gpu".to_owned(), 5_u64)]), 0, 150);
    let shown = |row: &QuotaRow| format!("{} {}", row.account, row.texts().join(" "));
    let rows: Vec<String> = tally.finish().iter().map(shown).collect();
    assert_eq!(rows, ["blue 400 400 0 0 100", "green 0 0 250 250 0", "red 200 200 0 0 50"]);
}

#[test]
fn an_owner_that_heals_takes_its_replacement_from_a_borrower() {
    let nodes = "NodeName=n[1-3] CPUs=8 RealMemory=8000 Gres=gpu:4";
    let mut world = with_accounts(&format!("{nodes}\n{MAIN}"), &["red GuaranteedTRES=gres/gpu=4", "green"]);
    let owner = world.submit(LONG, "account=red gres=gpu:4 expedite=1");
    let green = [(); 2].map(|()| start(&mut world, "green", 4));
    let lost = world.nodelist(owner).to_owned();
    let taken = world.nodelist(green[1]).to_owned();
    world.administer(Verb::Update, Entity::Node, &format!("NodeName={lost} State=DOWN Reason=test")).unwrap();
    world.run_for(20);
    assert_eq!((world.state(owner), world.nodelist(owner), world.state(green[0])), (Running, taken.as_str(), Running));
}

#[test]
fn an_owner_does_not_wait_for_a_victim_that_has_left_and_started_again_beside_it() {
    let mut world = halves("GraceTime=100\nSchedulerParameters=requeue_delay=0");
    let mut start_on = |account, node| world.submit(LONG, &format!("account={account} gres=gpu:2 nodelist={node}"));
    start_on("blue", "n1");
    let neighbour = start_on("blue", "n2");
    let returning = start(&mut world, "green", 2);
    start(&mut world, "green", 2);
    let owner = world.submit(LONG, "account=red nodes=2 gres=gpu:2");
    world.act(returning, JobAction::Requeue { hold: false }).unwrap();
    cancel(&mut world, neighbour);
    assert!(world.state(returning) == Running && world.nodelist(returning) == "n2");
    world.run_for(100);
    assert_eq!([owner, returning].map(|id| world.state(id)), [Running, Running]);
}

#[test]
fn after_a_restart_an_owner_does_not_wait_for_a_node_that_has_been_set_down() {
    let mut world = halves("");
    let borrower = world.submit(LONG, "account=green gres=gpu:4 nodelist=n1");
    world.nodes[1].cut_off_until = world.now + 1_000_000;
    world.restart();
    world.run_for(2);
    let owner = start(&mut world, "red", 2);
    world.administer(Verb::Update, Entity::Node, "NodeName=n2 State=DOWN Reason=test").unwrap();
    world.run_for(1);
    assert_eq!([owner, borrower].map(|id| world.state(id)), [Running, Pending]);
}
