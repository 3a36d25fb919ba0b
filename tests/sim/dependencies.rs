//! Dependencies on arrays, whose tasks each wake only the jobs that they concern.

use proto::JobState::{Completed, Pending};
use proto::control::{JobAction, JobFilter, Request, Target};

use crate::users::cluster;

const ONE_NODE: &str = "NodeName=n1 CPUs=16 RealMemory=8000\nPartitionName=main Nodes=ALL Default=YES";

#[test]
fn each_dependent_of_an_array_starts_when_its_own_part_is_decided() {
    for restarts in [false, true] {
        let mut world = cluster(&format!("{ONE_NODE}\nMinJobAge=9000"));
        // One task ends every 100 s.
        let array = world.submit(100, "array=1-4%1");
        let terms = [
            (format!("afterok:{array}_2"), 200),
            (format!("after:{array}_2,afterany:{array}_2"), 200),
            (format!("afterok:{array}?afterok:{array}_1"), 100),
            (format!("after:{array}"), 300),
            (format!("afterok:{array}"), 400),
        ];
        let singles = terms.map(|(term, due)| (world.submit(1, &format!("dependency={term}")), due));
        let pairs = world.submit(1, &format!("array=1-5 dependency=aftercorr:{array}"));
        world.run_for(40);
        for now in [50, 150, 250, 350, 450] {
            for (id, due) in singles {
                assert_eq!(world.state(id), if due < now { Completed } else { Pending }, "job {id} at {now} s");
            }
            // The fifth has no counterpart to wait for.
            for (index, due) in [(1, 100), (2, 200), (3, 300), (4, 400), (5, 0)] {
                let state = world.snapshot.jobs.array_task(pairs, index).unwrap().state();
                assert_eq!(state, if due < now { Completed } else { Pending }, "task {index} at {now} s");
            }
            if restarts {
                world.restart();
            }
            world.run_for(100);
        }
    }
}

#[test]
fn tasks_that_are_cancelled_together_decide_their_counterparts() {
    let mut world = cluster(ONE_NODE);
    let array = world.submit(1000, "array=1-6%1");
    let pairs = world.submit(1, &format!("array=1-6 dependency=aftercorr:{array}"));
    let single = world.submit(1, &format!("dependency=afternotok:{array}_4"));
    let targets = vec![Target { job: array, tasks: Some("3-5".into()), ..Target::default() }];
    let client =
        world.send_request("root", Request::Jobs { targets, filter: JobFilter::default(), action: JobAction::Cancel });
    world.await_reply(client).unwrap();
    world.run_for(10);
    assert_eq!(world.state(single), Completed);
    let is_doomed =
        |index: &u32| world.reason(world.snapshot.jobs.array_task(pairs, *index).unwrap().id).contains("Never");
    assert_eq!((1..=6).filter(is_doomed).collect::<Vec<_>>(), [3, 4, 5]);
}
