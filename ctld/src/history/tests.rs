use std::sync::Arc;

use conf::Config;
use proto::accounting::{
    Amendment, Amount, JobPage, JobQuery, JobRecord, JobSelector, LogQuery, ReservationQuery, ReservationRecord,
    StepRecord, Transaction, UsageQuery, UsageReport, count_of,
};
use proto::{JobKey, JobState, StepId};
use rusqlite::Connection;
use trestle_core::Core;
use trestle_core::accounts::Tres;

use super::*;
use crate::store::Store;

const DAY: Time = 86_400;
const NOW: Time = 100 * DAY;

fn config(extra: &str, extras: &str) -> Config {
    let conf = format!("ClusterName=test\nNodeName=n[1-2] CPUs=8\nPartitionName=main Nodes=ALL\n{extra}");
    Config::from_texts(&[("slurm.conf", &conf), ("trestle.toml", extras)]).unwrap()
}

/// An hour on two CPUs, from the start of a day.
fn job(id: u32, uid: u32, day: Time) -> JobRecord {
    let (state, start) = (JobState::Completed, day * DAY);
    let end = Some(start + 3600);
    JobRecord {
        id,
        uid,
        user: format!("user{uid}"),
        state,
        submit: start,
        start: Some(start),
        end,
        nodes: format!("n{}", 1 + id % 2),
        allocated: vec![("cpu".into(), 2.into())],
        work_dir: b"/w\xff"[..].into(),
        steps: [StepId::Batch, StepId::Number(0)]
            .map(|id| StepRecord { id, state, start, end, ..StepRecord::default() })
            .to_vec(),
        ..JobRecord::default()
    }
}

fn task(id: u32, array: u32, index: u32) -> JobRecord {
    JobRecord { array_id: Some(array), array_task: Some(index), ..job(id, 1, 3) }
}

struct History {
    store: Store,
    snapshot: Snapshot,
    _folder: tempfile::TempDir,
}

impl History {
    fn of(config: Config, jobs: impl IntoIterator<Item = JobRecord>, then: impl FnOnce(&Connection, &Config)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        drop(Store::open(folder.path()).unwrap());
        let mut connection = Connection::open(folder.path().join("trestle.db")).unwrap();
        let transaction = connection.transaction().unwrap();
        jobs.into_iter().for_each(|job| import(&transaction, job).unwrap());
        then(&transaction, &config);
        transaction.commit().unwrap();
        drop(connection);
        let store = Store::open(folder.path()).unwrap();
        let snapshot = Core::new(Arc::new(config), store.load().unwrap(), NOW * 1000).unwrap().snapshot();
        Self { store, snapshot, _folder: folder }
    }

    fn new(jobs: impl IntoIterator<Item = JobRecord>) -> Self {
        Self::of(config("", ""), jobs, |_, _| {})
    }

    fn ask(&self, uid: u32, request: Request) -> Reply {
        let caller = Caller { uid, user: format!("user{uid}"), ..Caller::default() };
        answer(&self.snapshot, &self.store.reader(), &caller, &request, NOW).unwrap()
    }

    fn page(&self, uid: u32, query: JobQuery) -> JobPage {
        let Reply::Jobs(page) = self.ask(uid, Request::Jobs(Box::new(JobQuery { steps: true, ..query }))) else {
            panic!()
        };
        page
    }

    fn usage(&self, start: Time, end: Time) -> UsageReport {
        let Reply::Usage(report) = self.ask(0, Request::Usage(UsageQuery { start, end, ..UsageQuery::default() }))
        else {
            panic!()
        };
        *report
    }

    fn ids(&self, query: JobQuery) -> Vec<u32> {
        self.page(0, query).jobs.iter().map(|job| job.id).collect()
    }
}

fn select(job: u32, task: Option<u32>) -> JobQuery {
    JobQuery { jobs: vec![JobSelector { job, task, ..JobSelector::default() }], ..JobQuery::default() }
}

#[test]
fn a_record_reads_back_as_it_was_written() {
    assert_eq!(History::new([job(7, 1, 1)]).page(0, select(7, None)).jobs, [job(7, 1, 1)]);
}

#[test]
fn tasks_are_found_by_array_index_and_own_id() {
    let cancelled = JobRecord { array_task: None, array_pending: Some("4-9".into()), ..task(10, 10, 0) };
    let history = History::new([task(12, 10, 1), task(13, 10, 0), cancelled, job(11, 1, 3)]);
    assert_eq!(history.ids(JobQuery::default()), [13, 12, 10, 11]);
    assert_eq!(history.ids(select(10, None)), [13, 12, 10]);
    assert_eq!(
        [select(10, Some(1)), select(12, None), select(10, Some(2))].map(|query| history.ids(query)),
        [vec![12], vec![12], vec![]]
    );
    assert_eq!(history.page(0, select(10, Some(5))).jobs[0].array_task, Some(5));
}

#[test]
fn only_the_last_attempt_shows_unless_all_are_asked_for() {
    let history = History::new([
        JobRecord { state: JobState::Requeued, ..job(7, 1, 1) },
        JobRecord { attempt: 1, ..job(7, 1, 2) },
    ]);
    let attempts = |duplicates| {
        history
            .page(0, JobQuery { duplicates, ..select(7, None) })
            .jobs
            .iter()
            .map(|job| job.attempt)
            .collect::<Vec<_>>()
    };
    assert_eq!((attempts(false), attempts(true)), (vec![1], vec![0, 1]));
}

#[test]
fn filters_combine() {
    let history = History::new((1..=9).map(|id| job(id, 1 + id % 3, id.into())));
    let week = JobQuery { start: Some(2 * DAY), end: Some(8 * DAY), ..JobQuery::default() };
    assert_eq!(history.ids(week.clone()), [2, 3, 4, 5, 6, 7, 8]);
    assert_eq!(history.ids(JobQuery { uids: vec![3, 3], ..week.clone() }), [2, 5, 8]);
    assert_eq!(history.ids(JobQuery { uids: vec![3], nodes: Some("n[2-5]".into()), ..week }), [5]);
}

#[test]
fn pages_list_every_job_once() {
    let history = History::new((1..=40).map(|id| JobRecord { comment: "x".repeat(500_000), ..job(id, id % 3, 1) }));
    let (mut pages, mut from) = (Vec::new(), Some(Default::default()));
    while let Some(cursor) = from {
        let page = history.page(0, JobQuery { from: cursor, ..JobQuery::default() });
        pages.push(page.jobs.iter().map(|job| job.id).collect::<Vec<_>>());
        from = page.next;
    }
    assert_eq!((pages.len(), pages.concat()), (3, (1..=40).collect()));
}

#[test]
fn private_data_hides_others_jobs_and_usage() {
    let history = History::of(config("PrivateData=jobs,usage\n", ""), [job(1, 1001, 1), job(2, 1002, 1)], |_, _| {});
    assert_eq!(history.page(1001, JobQuery::default()).jobs, [job(1, 1001, 1)]);
    assert_eq!(history.page(1001, select(2, None)).jobs, []);
    let Reply::Usage(report) =
        history.ask(1001, Request::Usage(UsageQuery { start: 0, end: NOW, ..UsageQuery::default() }))
    else {
        panic!()
    };
    assert_eq!(Vec::from_iter(report.rows.iter().map(|row| &row.user)), ["user1001"]);
}

#[test]
fn usage_counts_only_the_part_within_the_period() {
    let history = History::new([job(1, 1, 1), JobRecord { suspended_seconds: 1800, ..job(2, 1, 2) }, job(3, 1, 9)]);
    let query = UsageQuery { start: DAY + 3000, end: 3 * DAY, ..UsageQuery::default() };
    let Reply::Usage(report) = history.ask(0, Request::Usage(query)) else { panic!() };
    assert_eq!(report.allocated, [("cpu".to_owned(), 2 * (600 + 1800))]);
    assert_eq!(report.capacity[0], ("cpu".to_owned(), 16 * (2 * DAY as u64 - 3000)));
}

#[test]
fn idle_time_counts_as_planned_while_a_job_waits() {
    let requested = vec![("cpu".into(), 2.into())];
    let waited = JobRecord { submit: DAY - 900, eligible: Some(DAY - 600), requested, ..job(1, 1, 1) };
    let (array_id, array_pending) = (Some(2), Some("1-3".into()));
    let cancelled = JobRecord { id: 2, array_id, array_pending, start: None, end: Some(DAY - 590), ..waited.clone() };
    let query = UsageQuery { start: 0, end: 2 * DAY, ..UsageQuery::default() };
    let Reply::Usage(report) = History::new([waited, cancelled]).ask(0, Request::Usage(query)) else { panic!() };
    assert_eq!(report.planned, [("cpu".to_owned(), 2 * 600 + 3 * 2 * 10)]);
}

#[test]
fn a_suspension_frees_cpus_only_and_in_its_own_time() {
    let allocated = vec![("cpu".into(), 2.into()), ("gres/gpu".into(), Amount::from_millionths(250_000))];
    let suspensions = vec![(DAY + 2000, DAY + 3000)];
    let history = History::new([JobRecord { allocated, suspensions, suspended_seconds: 1000, ..job(1, 1, 1) }]);
    let used = |start, end| ["cpu", "gres/gpu"].map(|name| count_of(&history.usage(start, end).allocated, name));
    assert_eq!(used(DAY, DAY + 2000), [2 * 2000, 500]);
    assert_eq!(used(DAY + 2000, 2 * DAY), [2 * 600, 400]);
}

#[test]
fn the_parts_of_a_run_add_up_whether_or_not_its_suspensions_are_dated() {
    for suspensions in [vec![(DAY + 100, DAY + 1101)], Vec::new()] {
        let job = JobRecord { suspensions, suspended_seconds: 1001, ..job(1, 1, 1) };
        let elapsed = |from, until| {
            let mut job = job.clone();
            job.truncate(from, until, NOW);
            let row = |step| proto::accounting::Row { job: &job, step, cluster: "", now: NOW }.elapsed();
            [row(None), row(job.steps.first()), row(job.steps.last())]
        };
        for border in [50, 700, 1101, 3599].map(|seconds| DAY + seconds) {
            let (before, after) = (elapsed(0, border), elapsed(border, Time::MAX));
            let of_numbered_step = if job.suspensions.is_empty() { 3600 } else { 2599 };
            assert_eq!([0, 1, 2].map(|row| before[row] + after[row]), [2599, 2599, of_numbered_step]);
        }
    }
}

#[test]
fn a_period_that_is_not_over_gives_a_running_job_no_end() {
    let mut running = JobRecord { end: None, ..job(1, 1, 1) };
    running.truncate(0, NOW + 3600, NOW);
    assert_eq!(running.end, None);
}

#[test]
fn each_period_is_reported_at_the_size_that_the_cluster_had() {
    let history = History::of(config("", ""), [job(1, 1, 1)], |connection, _| {
        for (cpus, day) in [(4, 2), (4, 3), (7, 5), (10, 5)] {
            record(
                connection,
                &trestle_core::HistoryEntry::Cluster(Default::default(), Tres::of(cpus, 0, 0), day * DAY),
            )
            .unwrap();
        }
    });
    let cpu_days = |start, end| count_of(&history.usage(start * DAY, end * DAY).capacity, "cpu") / DAY as u64;
    assert_eq!([cpu_days(1, 2), cpu_days(3, 4), cpu_days(4, 7), cpu_days(8, 9)], [4, 4, 4 + 2 * 10, 10]);
}

#[test]
fn tasks_plan_only_the_room_that_their_arrays_limit_leaves() {
    // Three tasks of an hour each, one after another. In the second hour two could have run.
    let in_turn = [0, 1, 2].map(|index| {
        let (task, start) = (task(10 + index, 10, index), 3 * DAY + 3600 * Time::from(index));
        let requested = task.allocated.clone();
        JobRecord { eligible: Some(3 * DAY), start: Some(start), end: Some(start + 3600), requested, ..task }
    });
    let history = History::of(config("", ""), in_turn, |connection, _| {
        for (most, seconds) in [(Some(1), 0), (Some(2), 3600), (None, 3 * 3600)] {
            record(connection, &trestle_core::HistoryEntry::Throttle(10, most, 3 * DAY + seconds)).unwrap();
        }
    });
    assert_eq!(count_of(&history.usage(3 * DAY, 4 * DAY).planned, "cpu"), 2 * 3600);
}

#[test]
fn pages_list_every_transaction_once() {
    let history = History::of(config("", ""), [], |connection, _| {
        for time in 1..=5 {
            let transaction = Transaction { time, info: "x".repeat(600_000), ..Transaction::default() };
            record(connection, &trestle_core::HistoryEntry::Transaction(transaction)).unwrap();
        }
    });
    let (mut pages, mut next) = (Vec::new(), Some(0));
    while let Some(from) = next {
        let query = LogQuery { start: 2, end: NOW, from };
        let Reply::Transactions(page) = history.ask(0, Request::Transactions(query)) else { panic!() };
        pages.push(page.transactions.iter().map(|transaction| transaction.id).collect::<Vec<_>>());
        next = page.next;
    }
    assert_eq!(pages, [[2, 3], [4, 5]]);
}

#[test]
fn a_purge_takes_old_steps_and_older_jobs() {
    let config = config("", "[history]\npurge_jobs_after_days = 50\npurge_steps_after_days = 10\n");
    let history = History::of(config, [job(1, 1, 40), job(2, 2, 60), job(3, 1, 95)], |connection, config| {
        purge(connection, config, NOW).unwrap();
        let steps: u32 = connection.query_row("SELECT count(*) FROM history_steps", [], |row| row.get(0)).unwrap();
        assert_eq!(steps, 2);
    });
    let left: Vec<_> = history.page(0, JobQuery::default()).jobs.iter().map(|job| (job.id, job.steps.len())).collect();
    assert_eq!(left, [(2, 0), (3, 2)]);
}

#[test]
fn amendments_add_up_count_in_reports_and_are_purged_with_their_jobs() {
    let amend = |connection: &Connection, id, day: Time, amendment: Amendment| {
        amendments::record(connection, &[(JobKey { job: id, attempt: 0 }, day * DAY)], &amendment).unwrap();
    };
    let config = config("", "[history]\npurge_jobs_after_days = 30");
    let history = History::of(config, [job(1, 1, 1), job(2, 1, 90), job(3, 1, 90)], |connection, config| {
        for (id, day) in [(1, 1), (2, 90)] {
            amend(connection, id, day, Amendment { comment: Some("bad".into()), ..Amendment::default() });
            amend(connection, id, day, Amendment { wckey: Some("new".into()), ..Amendment::default() });
        }
        purge(connection, config, NOW).unwrap();
        assert_eq!(connection.query_row("SELECT count(*) FROM history_amendments", [], |row| row.get(0)), Ok(1));
    });
    let renamed = history.page(0, JobQuery { wckeys: vec!["new".into()], ..JobQuery::default() }).jobs;
    assert_eq!(renamed, [JobRecord { comment: "bad".into(), wckey: "new".into(), ..job(2, 1, 90) }]);
    assert_eq!(Vec::from_iter(history.usage(0, NOW).rows.iter().map(|row| row.wckey.as_str())), ["", "new"]);
}

#[test]
fn a_reservation_has_a_record_for_each_round_and_size() {
    let reserved = |start, end, cpus| ReservationRecord {
        name: "daily".into(),
        start,
        end,
        tres: vec![("cpu".into(), cpus)],
        ..ReservationRecord::default()
    };
    let inside = |id, day| JobRecord { reservation: "daily".into(), ..job(id, 1, day) };
    let history = History::of(config("", ""), [inside(1, 1), job(2, 1, 1), inside(3, 2)], |connection, _| {
        let names = ["daily".to_owned()];
        for (now, record) in [
            (0, reserved(DAY, DAY + 5000, 4)),
            (10, reserved(DAY, DAY + 5000, 8)),
            (DAY + 10, reserved(DAY, DAY + 7200, 8)),
            (DAY + 600, reserved(DAY, DAY + 7200, 16)),
            (DAY + 7200, reserved(2 * DAY, 2 * DAY + 7200, 16)),
        ] {
            reservations::record(connection, &[record], &names, now).unwrap();
        }
        reservations::record(connection, &[], &[], 2 * DAY + 4000).unwrap();
    });
    let Reply::Reservations(report) = history.ask(0, Request::Reservations(ReservationQuery { start: 0, end: NOW }))
    else {
        panic!()
    };
    let row =
        |it: &ReservationRecord| (it.id, it.seconds(NOW), count_of(&it.tres, "cpu"), count_of(&it.allocated, "cpu"));
    let rows: Vec<_> = report.reservations.iter().map(row).collect();
    assert_eq!(rows, [(1, 600, 8, 1200), (1, 6600, 16, 6000), (1, 4000, 16, 7200)]);
    assert_eq!(
        Vec::from_iter(history.page(0, JobQuery::default()).jobs.iter().map(|job| job.reservation_id)),
        [1, 0, 1]
    );
}
