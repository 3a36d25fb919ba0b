//! Guarantees in the fault simulation, and the check that no owner waits behind a borrower. The check asks neither the
//! selector nor the books of loans.

use proto::accounting::Entity::{Account, User};
use proto::accounting::{Change, Edit, Listing, Verb, get};
use proto::{JobId, Response};
use trestle_core::accounts::{Tres, TresName};
use trestle_core::{ClientId, Input, Job, Node, Service, Snapshot};

use crate::checker::LIMITED_QOS;
use crate::random::Random;
use crate::users::{caller, words};
use crate::world::World;

const OWNERS: [&str; 2] = ["red", "blue"];
/// No guarantee is less, and no job that refuses to borrow asks for more.
const LEAST_GUARANTEE: u32 = 4;

impl World {
    /// `sacctmgr modify account`.
    pub fn send_account_change(&mut self, account: &str, settings: &str) -> ClientId {
        let conditions = words(&format!("Name={account}"));
        let edit = Edit { verb: Verb::Modify, entity: Account, conditions, settings: words(settings), origin: None };
        let client = self.new_id();
        let change = Box::new(Change { edits: vec![edit], dry_run: false });
        self.send(Input::Accounting { client, caller: caller("root"), change });
        client
    }

    /// Gives the refusal, if there is one.
    pub fn change_account(&mut self, account: &str, settings: &str) -> Option<String> {
        let client = self.send_account_change(account, settings);
        let response = self.await_response(client);
        self.run_for(1);
        if let Response::Refused(refusal) = response { Some(refusal.phrase) } else { None }
    }
}

/// Promises 10 of the 12 GPUs. The users' default account has no guarantee.
pub fn promise(world: &mut World) {
    world.add(Account, "Name=red GuaranteedTRES=gres/gpu=4");
    world.add(Account, "Name=blue GuaranteedTRES=gres/gpu=6");
    world.add(User, "Name=first,second Account=red,blue");
}

pub fn meddle(world: &mut World) {
    let account = world.random.pick(&OWNERS).unwrap();
    let gpus = world.random.within(LEAST_GUARANTEE..=6);
    world.send_account_change(account, &format!("GuaranteedTRES=gres/gpu={gpus}"));
}

/// A job that is large enough for a few to fill the cluster.
pub fn options(random: &mut Random) -> String {
    let account = random.pick(&["red", "red", "blue", "blue", "team"]).unwrap();
    let nodes = random.pick(&[1, 1, 1, 2]).unwrap();
    let gpus = random.within(1..=4);
    let mut options = format!("account={account} nodes={nodes} gres=gpu:{gpus} cpus=1 mem=500");
    if account != "team" && nodes * gpus <= LEAST_GUARANTEE && random.one_in(4) {
        options += " borrow=0";
    }
    if random.one_in(4) {
        options += " array=1-4%4";
    }
    options
}

fn gpus(tres: &Tres) -> u64 {
    tres.get(&TresName::gres("gpu", None))
}

fn is_up(snapshot: &Snapshot, node: &Node) -> bool {
    snapshot.cluster.node(node.id).is_some_and(|node| node.status() != select_tres::Status::Unavailable)
}

fn is_of(job: &Job, account: &str) -> bool {
    job.details().account.as_deref() == Some(account)
}

/// Each owner's GPUs, as the nodes that are in service leave them.
fn shares(snapshot: &Snapshot) -> Vec<(String, u64)> {
    let listing = Listing { entity: proto::accounting::Entity::Association, ..Listing::default() };
    let records = snapshot.policy.ledger.list(&listing, None).unwrap();
    let mut promises: Vec<(&str, u64)> = Vec::new();
    for record in &records {
        if let Some(count) = get(record, "GuaranteedTRES").strip_prefix("gres/gpu=") {
            promises.push((get(record, "Account"), count.parse().unwrap()));
        }
    }
    let promised: u64 = promises.iter().map(|(_, count)| count).sum();
    let up = snapshot.nodes.iter().filter(|node| is_up(snapshot, node));
    let in_service: u64 = up.map(|node| gpus(&node.capacity()) - node.closed_devices.len() as u64).sum();
    let shrunk = |count: u64| count * in_service.min(promised) / promised;
    promises.into_iter().map(|(account, count)| (account.to_owned(), shrunk(count))).collect()
}

/// Whether the job would fit if the borrowers were gone.
fn fits_without_borrowers(snapshot: &Snapshot, job: &Job) -> bool {
    let nodes = job.requested.get(&TresName::Node);
    let has_room = |node: &Node| {
        let mut cards: Vec<u32> = node.closed_devices.keys().copied().collect();
        let mut cpus = job.requested.get(&TresName::Cpu) / nodes;
        let mut memory = job.requested.get(&TresName::Mem) / nodes;
        for run in node.jobs.iter().filter_map(|&id| snapshot.jobs.get(id)?.run()).filter(|run| !run.borrows) {
            let share = run.placement.allocation.share(node.id).unwrap();
            cards.extend(share.devices.iter().map(|held| held.device));
            cpus += u64::from(share.cpus.len());
            memory += share.memory_mb;
        }
        cards.sort_unstable();
        cards.dedup();
        cards.len() as u64 + gpus(&job.requested) / nodes <= gpus(&node.capacity())
            && cpus <= node.config.cpus.into()
            && memory <= node.config.memory_mb
    };
    let has_failed_it = |node: &Node| job.recovery().barred.iter().any(|barred| barred.node == node.name);
    snapshot.nodes.iter().filter(|node| is_up(snapshot, node) && !has_failed_it(node) && has_room(node)).count() as u64
        >= nodes
}

/// For a controller that has nothing left to do at once.
pub fn check(snapshot: &Snapshot) {
    if snapshot.policy.guarantees.is_empty() {
        return;
    }
    let jobs: Vec<&Job> = snapshot.jobs.unfinished().map(AsRef::as_ref).collect();
    for job in jobs.iter().filter(|job| job.details().borrow == Some(false)) {
        assert!(job.run().is_none_or(|run| !run.borrows), "job {} borrows, and was told not to", job.id);
    }
    // An owner may wait for jobs that are on their way out or have nodes kept for them, and after a start for the nodes to dial.
    let is_any_leaving = jobs.iter().any(|job| job.is_completing() || job.notice().is_some());
    let is_any_unheard = snapshot.nodes.iter().any(|node| node.service == Service::Unknown);
    let is_any_waiting = jobs.iter().any(|job| job.is_pending() && job.reason().is_none());
    let is_any_healing =
        jobs.iter().any(|job| job.shortfall().is_some() || (job.is_started() && job.spare_count() > 0));
    if is_any_healing || is_any_leaving || is_any_unheard || !is_any_waiting {
        return;
    }
    for (account, share) in shares(snapshot) {
        let own = || jobs.iter().filter(|job| is_of(job, &account));
        let used: u64 = own().filter_map(|job| job.run()).map(|run| gpus(&run.placement.tres)).sum();
        let is_plain = |job: &Job| {
            let details = job.details();
            job.spec.het.is_none() && details.licenses.is_empty() && details.qos.as_deref() != Some(LIMITED_QOS)
        };
        let wronged: Vec<JobId> = own()
            .filter(|job| job.is_pending() && job.reason().is_none() && is_plain(job))
            .filter(|job| (1..=share.saturating_sub(used)).contains(&gpus(&job.requested)))
            .filter(|job| fits_without_borrowers(snapshot, job))
            .map(|job| job.id)
            .collect();
        assert!(wronged.is_empty(), "{account} uses {used} of its {share} GPUs, and {wronged:?} wait behind borrowers");
    }
}
