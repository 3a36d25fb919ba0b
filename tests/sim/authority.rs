//! What an administrator or a coordinator has stopped stays stopped for those with less say.

use proto::JobId;
use proto::accounting::Entity::{Account, Coordinator, User};
use proto::control::{JobAction, Request, Target};

use crate::users::{cluster, words};
use crate::world::World;

const REQUEUE: JobAction = JobAction::Requeue { hold: false };

/// `first` owns the jobs and coordinates `own`. `second` coordinates `team`, where they run.
fn team() -> World {
    let mut world = cluster(
        "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageEnforce=associations
         NodeName=n1 CPUs=4 RealMemory=8000\nPartitionName=main Nodes=ALL Default=YES",
    );
    world.add(Account, "Name=team,own");
    world.add(User, "Name=first,second Account=team,own DefaultAccount=team");
    world.add(Coordinator, "Account=team Names=second");
    world.add(Coordinator, "Account=own Names=first");
    world
}

fn may(world: &mut World, user: &str, job: JobId, action: JobAction) -> bool {
    let targets = vec![Target { job, ..Target::default() }];
    let client = world.send_request(user, Request::Jobs { targets, filter: Default::default(), action });
    world.await_reply(client).is_ok()
}

#[test]
fn a_requeuehold_is_lifted_by_nobody_with_less_say() {
    for (holder, lesser) in [("root", &["first", "second"][..]), ("second", &["first"]), ("first", &[])] {
        let mut world = team();
        let id = world.submit(1000, "");
        assert!(may(&mut world, holder, id, JobAction::Requeue { hold: true }));
        for user in lesser {
            assert!(may(&mut world, user, id, REQUEUE), "it is still completing");
        }
        world.run_for(5);
        world.restart();
        assert_eq!(world.reason(id), "job requeued in held state");
        for user in lesser {
            assert!(!may(&mut world, user, id, JobAction::Release), "{user} after {holder}");
        }
        assert!(may(&mut world, holder, id, JobAction::Release));
    }
}

#[test]
fn a_suspension_is_ended_by_nobody_with_less_say() {
    let mut world = team();
    let id = world.submit(1000, "");
    world.act(id, JobAction::Suspend).unwrap();
    world.restart();
    assert!(!may(&mut world, "first", id, REQUEUE));
    assert!(!may(&mut world, "second", id, REQUEUE));
    assert!(!may(&mut world, "second", id, JobAction::Resume));
    world.act(id, JobAction::Resume).unwrap();

    assert!(may(&mut world, "second", id, JobAction::Suspend));
    assert!(!may(&mut world, "first", id, REQUEUE));
    assert!(may(&mut world, "second", id, JobAction::Resume));
    assert!(may(&mut world, "first", id, REQUEUE));
}

#[test]
fn a_job_does_not_leave_the_account_whose_coordinator_holds_it() {
    let mut world = team();
    world.submit(1000, "cpus=4");
    let id = world.submit(1000, "");
    let move_it = || JobAction::Update(words("Account=own"));
    assert!(may(&mut world, "second", id, JobAction::Hold { as_user: false }));
    assert!(!may(&mut world, "first", id, move_it()));
    assert!(may(&mut world, "second", id, JobAction::Hold { as_user: true }));
    assert!(may(&mut world, "first", id, move_it()));
}
