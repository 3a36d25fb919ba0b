//! Recurring jobs as time passes, and what the fault simulation does with them.

use std::sync::Arc;

use proto::control::JobAction;
use proto::crontab::{CronEntry, CrontabUpdate};
use proto::{Batch, JobId, JobState, Refusal};
use trestle_core::{ClientId, Input, Payload};

use crate::users::{caller, cluster, job};
use crate::world::World;

/// It marks a crontab's jobs even after the crontab has been removed.
pub const COMMENT: &str = "recurs";
const ONE_NODE: &str = "NodeName=n1 CPUs=4 RealMemory=8000\nPartitionName=main Nodes=ALL Default=YES";

/// Replaces or removes a crontab at random, and does not wait for the answer.
pub fn meddle(world: &mut World) {
    let entries = [("* * * * *", 5, "gres=gpu:1"), ("* * * * *", 70, "nodes=2"), ("*/2 * * * *", 20, "status=3")];
    let count = world.random.within(0..=2);
    let chosen: Vec<_> = (0..count).filter_map(|_| world.random.pick(&entries)).collect();
    world.send_crontab(&chosen);
}

pub fn remove_all(world: &mut World) {
    if world.snapshot.services.crontabs().next().is_some() {
        world.send_crontab(&[]);
    }
}

impl World {
    /// Each entry has a schedule, the seconds that it runs, and options. With none, the crontab is removed.
    fn send_crontab(&mut self, entries: &[(&str, u32, &str)]) -> ClientId {
        let text: String = entries.iter().map(|(schedule, ..)| format!("{schedule} work\n")).collect();
        let text = if entries.is_empty() { None } else { Some(text) };
        let payloads = entries.iter().map(|_| Arc::new(Payload::new(Batch::default()))).collect();
        let entry = |(&(schedule, seconds, options), line): (&(&str, u32, &str), u32)| CronEntry {
            schedule: schedule.into(),
            lines: vec![line],
            job: job(seconds, &format!("comment={COMMENT} {options}")),
        };
        let update = CrontabUpdate { uid: 1, text, entries: entries.iter().zip(1..).map(entry).collect() };
        let client = self.new_id();
        self.send(Input::Crontab { client, owner: caller("first"), update: Box::new(update), payloads });
        client
    }

    /// Gives the first entry's job.
    fn set_crontab(&mut self, entries: &[(&str, u32, &str)]) -> Result<Option<JobId>, Refusal> {
        let client = self.send_crontab(entries);
        self.await_reply(client)?;
        Ok(self.snapshot.services.crontab(1).unwrap().entries.first().map(|(id, _)| *id))
    }
}

#[test]
fn a_job_recurs_under_one_id_however_it_ends_and_skips_the_times_that_it_overruns() {
    let mut world = cluster(&format!("MaxBatchRequeue=1\n{ONE_NODE}"));
    let failing = world.set_crontab(&[("*/5 * * * *", 1, "status=3"), ("* * * * *", 70, "")]).unwrap().unwrap();
    assert_eq!(world.reason(failing), "BeginTime");
    world.run_for(500);
    world.restart();
    world.run_for(800);
    let gaps = |id| world.starts_of(id).windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>();
    assert_eq!(gaps(failing), [300; 3]);
    assert_eq!(gaps(failing + 1)[..3], [120; 3]);
    assert_eq!(world.starts_of(failing)[0] % 300, 0);
}

#[test]
fn a_requeue_skips_a_run_and_a_cancel_disables_the_entry() {
    let mut world = cluster(ONE_NODE);
    let id = world.set_crontab(&[("@hourly", 1, ""), ("@daily", 1, "")]).unwrap().unwrap();
    let first = world.job(id).begin.unwrap();
    world.act(id, JobAction::Requeue { hold: false }).unwrap();
    assert_eq!(world.job(id).begin, Some(first + 3600));

    world.act(id, JobAction::Cancel).unwrap();
    world.restart();
    assert_eq!(world.snapshot.services.crontab(1).unwrap().text, "#DISABLED: @hourly work\n@daily work\n");
    assert!(world.act(id, JobAction::Requeue { hold: false }).is_err());
}

#[test]
fn a_crontab_is_replaced_whole_or_not_at_all_and_a_running_job_finishes() {
    let mut world = cluster(&format!("MaxJobCount=3\n{ONE_NODE}"));
    let running = world.set_crontab(&[("* * * * *", 100, ""), ("@yearly", 1, "")]).unwrap().unwrap();
    world.run_for(70);
    for bad in [("@daily", 1, "partition=none"), ("@daily", 1, "array=1-2"), ("0 0 30 2 *", 1, "")] {
        let refusal = world.set_crontab(&[("@daily", 1, ""), bad]).unwrap_err();
        assert!(refusal.notes.last().unwrap().contains("line 2"), "{refusal:?}");
    }
    assert_eq!(world.snapshot.jobs.by_id().len(), 2);

    let new = world.set_crontab(&[("@yearly", 1, ""), ("@yearly", 1, "")]).unwrap().unwrap();
    world.run_for(300);
    let states = [running, running + 1, new].map(|id| world.state(id));
    assert_eq!(states, [JobState::Completed, JobState::Cancelled, JobState::Pending]);
    assert!(!world.snapshot.services.crontab(1).unwrap().text.contains("DISABLED"));
}
