//! Steps within a job.

use select_tres::*;

use crate::support::*;

struct Job {
    site: Site,
    request: Request,
    allocation: Allocation,
    /// The variables that a batch script would have.
    inherited: Resources,
    running: Vec<Allocation>,
}

fn job_on(mut site: Site, text: &str) -> Job {
    let (request, allocation) = (site.request(text), site.run_until(text, FOREVER));
    let nodes = Some(allocation.nodes.len() as u32);
    let inherited = Resources {
        min_nodes: nodes,
        max_nodes: nodes,
        ntasks: request.ntasks(),
        gres: None,
        exclusive: None,
        tres_per_task: request.tres_text().per_task,
        tres_bind: request.tres_text().bind,
        gpu_bind: None,
        ..request.ask().to_resources()
    };
    Job { site, request, allocation, inherited, running: Vec::new() }
}

fn job(text: &str) -> Job {
    job_on(Site::new([four_gpus(), four_gpus()]), text)
}

impl Job {
    /// Beside the options, `exact`, `whole`, `overlap` and `launcher` are understood.
    fn layout(&self, text: &str) -> Result<StepLayout, StepError> {
        let flags = ["exact", "whole", "overlap", "launcher"];
        let [exact, whole, overlap, launcher] = flags.map(|flag| text.split(' ').any(|word| word == flag));
        let (own, named) = ask(&text.split(' ').filter(|word| !flags.contains(word)).collect::<Vec<_>>().join(" "));
        let running: Vec<(u64, &Allocation)> = (0..).zip(&self.running).collect();
        self.site.cluster.place_step(&StepAsk {
            job: &self.request,
            allocation: &self.allocation,
            running: &running,
            own: &own,
            inherited: &self.inherited,
            named: &named,
            whole_job: false,
            exact,
            whole,
            overlap,
            launcher,
        })
    }

    /// What the step would have, or why it has nothing.
    fn peek(&self, text: &str) -> String {
        match self.layout(text) {
            Ok(layout) => show(&layout.allocation),
            Err(StepError::Busy(steps)) => format!("waits for {steps:?}"),
            Err(StepError::Refused(invalid)) => invalid.phrase,
        }
    }

    fn run(&mut self, text: &str) -> String {
        let layout = self.layout(text).unwrap();
        self.running.push(layout.held);
        show(&layout.allocation)
    }

    /// Something about each task, with `|` between nodes.
    #[track_caller]
    fn each(&self, text: &str, what: fn(&Task) -> String) -> String {
        let nodes = self.layout(text).unwrap().tasks.into_iter();
        nodes.map(|tasks| tasks.iter().map(what).collect::<Vec<_>>().join(" ")).collect::<Vec<_>>().join(" | ")
    }

    #[track_caller]
    fn gpus(&self, text: &str) -> String {
        self.each(text, |task| task.devices.iter().map(u32::to_string).collect())
    }

    #[track_caller]
    fn ranks(&self, text: &str) -> String {
        self.each(text, |task| task.rank.to_string())
    }
}

#[test]
fn exact_steps_share_a_job_and_others_wait() {
    let mut job = job("N=1 n=4 G=3 mem=8000");
    assert_eq!([job.run("exact n=1 G=1"), job.run("exact n=1 G=2")], ["n0 c4 g2", "n0 c0 g0-1"]);
    assert_eq!([job.peek("exact n=1 G=1"), job.peek("n=1 gres=none")], ["waits for [0, 1]"; 2]);
    assert_eq!(job.peek("overlap n=1 G=3"), "n0 c0-2,4 g0-2");
    assert_eq!(job.layout("exact n=1 G=0").unwrap().allocation.totals().memory_mb, 8000);
    job.run("exact n=1 G=0 mem=5000");
    assert_eq!(job.peek("exact n=1 G=0 mem=5000"), "waits for [0, 1, 2]");
}

#[test]
fn a_step_cannot_have_more_than_its_job() {
    let job = job("N=1 n=2 G=2");
    for text in ["G=3", "G=volta:1", "n=2 gpus-per-task=2", "gres=shard:1", "gpu-bind=map_gpu:7", "gpu-bind=per_task:2"]
    {
        assert_eq!(job.peek(text), gres::INVALID_GRES, "{text}");
    }
    assert_eq!([job.peek("n=3"), job.peek("c=2")], ["More processors requested than permitted"; 2]);
    assert_eq!(job.peek("N=1 n=2 ntasks-per-node=1"), "More processors requested than permitted");
    assert_eq!(job.peek("N=2"), "Node count specification invalid");
    assert_eq!(job.peek("mem=201"), "Memory required by task is not available");
    assert_eq!(job.peek("w=1"), "Requested node configuration is not available");
    assert_eq!(job.ranks("n=3 overcommit"), "0 1 2");
}

#[test]
fn a_steps_own_option_beats_an_inherited_one() {
    assert_eq!(job("gpus-per-node=2").gpus("gres=gpu:1"), "0");
    assert_eq!(job("N=2 G=6").gpus("N=1 n=1"), "012");
    assert_eq!(job("N=2 G=6").gpus("G=1"), "0");
    assert_eq!(job("N=1 n=4 gpus-per-task=1").gpus("n=3"), "0 1 2");
    assert_eq!(job("N=1 n=4 gpus-per-task=1").gpus("n=1 G=4"), "0123");
    assert_eq!(job("N=1 n=4 gpus-per-task=1").gpus("n=2 gpus-per-task=2"), "01 23");
    assert_eq!(job("N=2 ntasks-per-node=2").ranks("N=1"), "0 1");
    assert_eq!(job("N=2 ntasks-per-node=2").ranks("n=3"), "0 1 | 2");
    assert_eq!(job("N=2 n=10").ranks("w=1"), "0 1");
    assert_eq!(job("N=2 n=10").peek("relative=1 n=1"), "n1 c0-1");
    let sized = job("N=1 G=2 cpus-per-gpu=2");
    assert_eq!(
        ["", "G=1", "G=1 cpus-per-gpu=1", "c=1"].map(|text| sized.peek(text)),
        ["n0 c0-3 g0-1", "n0 c0-1 g0", "n0 c0 g0", "n0 c0-3 g0-1"]
    );
}

#[test]
fn steps_inherit_what_the_job_asked_for_on_each_node() {
    assert_eq!(job("G=5").gpus(""), "0123 | 0");
    assert_eq!(job("G=5 ntasks-per-gpu=1").gpus(""), "0 1 2 3 | 0");
    assert_eq!(job("N=1 G=2 ntasks-per-gpu=2").gpus("G=1"), "0 0");
    assert_eq!(job("N=1 n=2 G=2 gpu-bind=map_gpu:1,0").gpus(""), "1 0");
    let exclusive = job("exclusive G=1");
    assert_eq!([exclusive.gpus(""), exclusive.gpus("G=3")], ["0", "012"]);
    let mut job = job("gres=gpu:2");
    job.inherited.gres = Some("none".into());
    assert_eq!(job.gpus(""), "");
}

#[test]
fn ranks_follow_the_distribution() {
    let job = job("N=2 exclusive");
    assert_eq!(job.ranks("n=5"), "0 1 2 | 3 4");
    assert_eq!(job.ranks("n=5 m=cyclic"), "0 2 4 | 1 3");
    assert_eq!(job.ranks("n=6 m=plane=2"), "0 1 4 | 2 3 5");
    assert_eq!(job.ranks("N=2 n=5 m=block,Pack"), "0 1 2 3 | 4");
    assert_eq!(job.ranks("w=1,0,1 m=arbitrary"), "1 | 0 2");
    let cpus = |text| job.each(text, |task| task.cpus.to_string());
    assert_eq!([cpus("N=1 n=4"), cpus("N=1 n=4 m=block:block")], ["0-1 4-5 2-3 6-7", "0-1 2-3 4-5 6-7"]);
}

#[test]
fn tasks_are_bound_to_their_gpus() {
    let job = job("N=1 n=4 c=2 G=4");
    for (binding, seen) in [
        ("none", "0123 0123 0123 0123"),
        ("closest", "01 23 01 23"),
        ("single:2", "0 0 1 1"),
        ("per_task:1", "0 1 2 3"),
        ("verbose,map_gpu:1*3,2", "1 1 1 2"),
        ("mask_gpu:0x3,0xC", "01 23 01 23"),
    ] {
        assert_eq!(job.gpus(&format!("gpu-bind={binding}")), seen);
    }
    assert_eq!(job.each("gpu-bind=map_gpu:3,2,1,0", |task| task.cpus.to_string()), "4-5 6-7 0-1 2-3");
}

#[test]
fn each_task_gets_gpus_that_are_linked() {
    let pairs = node(1, 8).gpus("v", 8, 0..0).linked(|a, b| [0, 0, 1, 0, 4, 0, 1, 0][a.abs_diff(b)]);
    assert_eq!(job_on(Site::new([pairs.clone()]), "n=4 gpus-per-task=2").gpus(""), "04 15 26 37");
    assert_eq!(job_on(Site::new([pairs]), "n=2 gpus-per-task=4").gpus(""), "0246 1357");
}

#[test]
fn a_step_takes_part_of_a_share() {
    let site = || Site::new([node(1, 8).gpus("a", 2, 0..0).shared("mps", 100)]);
    let mut job = job_on(site(), "n=2 gres=mps:60");
    assert_eq!([job.peek(""), job.peek("gres=mps:70")], ["n0 c0-1 g0:60", gres::INVALID_GRES]);
    assert_eq!([job.run("exact n=1 gres=mps:40"), job.peek("exact n=1 gres=mps:40")], ["n0 c0 g0:40", "waits for [0]"]);
    assert_eq!(job_on(site(), "n=3 gpus-per-task=0.5").gpus(""), "0 0 1");
    assert_eq!(job_on(site(), "G=0.5 cpus-per-gpu=3").peek(""), "n0 c0-2 g0:50");
}

#[test]
fn cpus_per_task_without_a_count_fill_the_jobs_cpus() {
    assert_eq!(job("N=2 exclusive c=4").ranks(""), "0 1 | 2 3");
    let exclusive = job("N=2 exclusive");
    assert_eq!([exclusive.ranks(""), exclusive.ranks("N=1 c=3")], ["0 | 1", "0 1"]);
    assert_eq!([exclusive.ranks("n=1 c=2"), exclusive.ranks("N=1 c=2 launcher")], ["0"; 2]);
    assert_eq!(job("N=1 c=4 mem=1000").ranks("c=1 mem-per-cpu=400"), "0 1");

    let threaded = |text| job_on(Site::new([node(1, 4).threads(2)]), text);
    assert_eq!(threaded("c=1").ranks(""), "0");
    assert_eq!(threaded("exclusive").ranks("c=2 threads-per-core=1"), "0 1");
}

#[test]
fn the_jobs_binding_holds_for_a_step_unless_it_cannot() {
    assert_eq!(job("N=1 n=4 G=4 gpu-bind=none").gpus("n=2 gpus-per-task=1"), "01 01");
    assert_eq!(job("N=1 n=4 G=4 gpu-bind=map_gpu:3,2,1,0").gpus("n=2 gpus-per-task=1"), "0 1");
    let mut changed = job("N=1 n=2 G=2 gpu-bind=single:1");
    changed.inherited.gpu_bind = Some("single:1".into());
    changed.inherited.tres_bind = Some("gres/gpu:none".into());
    assert_eq!(changed.gpus(""), "01 01");
}

#[test]
fn another_launcher_sees_all_that_the_job_has() {
    for text in ["N=1 n=4 gpus-per-task=1", "N=1 G=4 ntasks-per-gpu=2", "G=4 gpu-bind=single:1", "exclusive G=1"] {
        assert_eq!(job(text).gpus("launcher N=1 n=1"), "0123", "{text}");
    }
}

#[test]
fn ranks_and_steps_follow_the_switches() {
    let on_tree = |text| {
        let mut site = Site::new([(); 6].map(|()| node(1, 1)));
        let switch = |level, nodes: &[NodeId]| (level, nodes.iter().copied().collect());
        site.cluster.set_topology(Topology::tree(vec![
            switch(0, &[0, 5]),
            switch(0, &[1, 4]),
            switch(0, &[2, 3]),
            switch(1, &[0, 5, 2, 3]),
            switch(2, &[0, 1, 2, 3, 4, 5]),
        ]));
        job_on(site, text)
    };
    let nodes = |job: &Job, text| -> Vec<NodeId> {
        job.layout(text).unwrap().allocation.nodes.iter().map(|share| share.node).collect()
    };
    let mut all = on_tree("N=6");
    assert_eq!(nodes(&all, ""), [0, 5, 2, 3, 1, 4]);
    assert_eq!(nodes(&all, "N=2"), [0, 5]);
    assert_eq!(nodes(&all, "N=2 w=4"), [1, 4]);
    all.run("N=1");
    assert_eq!(nodes(&all, "N=2"), [2, 3]);
    // Rank 0 stays on the node of the job's script.
    assert_eq!(nodes(&on_tree("w=1,2,4,5"), ""), [1, 4, 5, 2]);
}
