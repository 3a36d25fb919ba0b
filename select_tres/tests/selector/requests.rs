//! Conflicts, derived counts, defaults and refusals.

use select_tres::*;

use crate::support::*;

fn resolve(text: &str, defaults: &Defaults) -> Result<Request, Invalid> {
    let (ask, named) = ask(text);
    select_tres::resolve(&ask, defaults, &named)
}

/// Nodes, tasks, CPUs, GPUs and memory.
fn totals(text: &str, defaults: &Defaults) -> [u64; 5] {
    let totals = resolve(text, defaults).unwrap().totals();
    [totals.nodes.into(), totals.tasks, totals.cpus, totals.gres_count("gpu"), totals.memory_mb]
}

#[test]
fn counts_are_derived_from_one_another() {
    for (text, expected) in [
        ("", [1, 1, 1, 0, 100]),
        ("G=6 gpus-per-node=2", [3, 3, 3, 6, 300]),
        ("gpus-per-node=gpu:2 gres=none", [1, 1, 1, 2, 100]),
        ("G=6 gpus-per-task=2", [1, 3, 3, 6, 300]),
        ("G=a:4 gpus-per-task=2", [1, 2, 2, 4, 200]),
        ("N=2 gpus-per-node=2 gpus-per-task=1", [2, 4, 4, 4, 400]),
        ("N=1 G=2 ntasks-per-gpu=3", [1, 6, 6, 2, 600]),
        ("n=8 ntasks-per-gpu=2", [1, 8, 8, 4, 800]),
        ("n=8 ntasks-per-gpu=2 gres=gpu:2", [2, 8, 8, 4, 800]),
        ("n=8 ntasks-per-socket=2 gpus-per-socket=4", [1, 8, 8, 16, 800]),
        ("n=7 ntasks-per-node=3 c=2", [3, 7, 14, 0, 1400]),
        ("N=4 n=2", [2, 2, 2, 0, 200]),
        ("N=2 n=9 overcommit", [2, 9, 2, 0, 200]),
        ("w=1,2,3", [3, 3, 3, 0, 300]),
        ("N=2 gres=gpu:2 cpus-per-gpu=3 mem-per-gpu=7", [2, 2, 12, 4, 28]),
    ] {
        assert_eq!(totals(text, &defaults()), expected, "{text}");
    }
}

#[test]
fn conflicts_and_malformed_values_are_refused() {
    const GRES: &str = gres::INVALID_GRES;
    for (text, phrase) in [
        ("G=5 gpus-per-task=2", GRES),
        ("G=6 gpus-per-task=2 n=2", GRES),
        ("G=6 gpus-per-node=2 N=2", GRES),
        ("G=2 gpus-per-node=4", GRES),
        ("gpus-per-node=2 gpus-per-socket=2 sockets-per-node=2", GRES),
        ("gpus-per-task=1 gpus-per-node=2 ntasks-per-node=1", GRES),
        ("n=5 ntasks-per-gpu=2", GRES),
        ("N=2 G=1", GRES),
        ("N=2 G=0.5", GRES),
        ("G=1.5", GRES),
        ("G=a:1:2", GRES),
        ("cpus-per-gpu=2", GRES),
        ("gpu-mem=2", GRES),
        ("gres=fpga:1", GRES),
        ("gres=mps:10 G=1", GRES),
        ("gres=mps:10,shard:1", GRES),
        ("gres=gpu:1,gpu:a:1", "with and without type"),
        ("gres=gpu:2 gpus-per-node=2", "mutually exclusive"),
        ("G=1 cpus-per-gpu=2 c=1", "mutually exclusive"),
        ("G=1 mem=1 mem-per-gpu=1", "mutually exclusive"),
        ("ntasks-per-gpu=2 n=2 gpus-per-task=1", "mutually exclusive"),
        ("gpus-per-task=1 tres-per-task=gres/gpu=2", "--gpus-per-task"),
        ("G=1 gpu-bind=map_gpu:x", "Invalid --gpu-bind"),
        ("G=1 gpu-constraint=cc>=new", "Invalid --gpu-constraint"),
        ("c=0", "Invalid numeric value"),
        ("N=3-2", "Node count"),
        ("N=2 n=5 ntasks-per-node=2", "not available"),
        ("G=99999999999", "not available"),
        ("w=1 x=1", "Invalid node name specified"),
        ("m=plane", "Invalid --distribution"),
        ("hint=fast", "--hint"),
        ("exclusive=rack", "Invalid --exclusive"),
    ] {
        let invalid = resolve(text, &defaults()).expect_err(text);
        assert!(invalid.phrase.contains(phrase) && !invalid.note.is_empty(), "{text}: {invalid}");
    }
    for constraint in ["a&", "(a", "a)", "[a|b", "a*0", "a*2|b", "[a*1|b]", "[a|b]&[c|d]", "((((((((((a))))))))))"] {
        let invalid = resolve(&format!("C={constraint}"), &defaults()).expect_err(constraint);
        assert_eq!(invalid.phrase, "Invalid feature specification");
    }
}

#[test]
fn defaults_give_way_to_options() {
    let mut defaults = defaults();
    defaults.sizes.cpus_per_gpu = Some(2);
    defaults.sizes.mem_per_gpu_mb = Some(1000);
    assert_eq!(totals("G=2", &defaults), [1, 1, 4, 2, 2000]);
    assert_eq!(totals("G=2 c=1", &defaults), [1, 1, 1, 2, 2000]);
    assert_eq!(totals("G=2 mem-per-cpu=300", &defaults), [1, 1, 4, 2, 1200]);
    assert_eq!(totals("n=3", &defaults), [1, 3, 3, 0, 300]);
}

#[test]
fn memory_above_the_limit_per_cpu_takes_more_cpus() {
    let mut defaults = defaults();
    defaults.sizes.max_memory = Some(conf::Memory::PerCpu(1000));
    assert_eq!(totals("mem-per-cpu=3000", &defaults), [1, 1, 3, 0, 3000]);
    assert_eq!(totals("mem=4500", &defaults), [1, 1, 5, 0, 4500]);
    defaults.sizes.max_memory = Some(conf::Memory::PerNode(8000));
    assert!(resolve("mem=8001", &defaults).unwrap_err().note.contains("MaxMemPerNode"));
}

#[test]
fn tres_fields_repeat_what_was_typed() {
    let text = tres_text(&ask("n=2 c=3 gpus-per-task=tesla:2 gres=token:1K").0);
    assert_eq!(text.per_task.unwrap(), "cpu=3,gres/gpu:tesla=2");
    assert_eq!(text.per_node.unwrap(), "gres/token:1K");
    assert_eq!(text.bind.unwrap(), "gres/gpu:per_task:2");
    assert_eq!(tres_text(&ask("G=1 tres-bind=gres/gpu:closest").0).bind.unwrap(), "gres/gpu:closest");
}

#[test]
fn a_refusal_gives_the_figure() {
    let gpus = four_gpus().features("ib").devices(|_, device| device.memory_mb = Some(40960));
    let mut site = Site::new([gpus.clone(), gpus, node(2, 4).features("eth")]);
    for (text, note) in [
        ("gres=gpu:5", "it needs 5 GPUs on a node; the nodes that otherwise suit it have at most 4"),
        ("n=1 G=6", "it needs 6 GPUs on a node; the nodes that otherwise suit it have at most 4"),
        ("G=9", "it asks for 9 GPUs, and the 2 nodes that it could use can take 8 GPUs"),
        ("n=25", "it asks for 25 tasks, and the 3 nodes that it could use can take 24 tasks"),
        ("N=3 gres=gpu:1", "it needs 3 nodes, and 2 can take a part of it"),
        ("G=h100:1", "it needs 1 h100 GPU on a node; the nodes that it could use have gpu:tesla"),
        (
            "G=1 gpu-mem=61440",
            "it needs 1 GPU with memory>=61440M on a node; the nodes that it could use have gpu:tesla memory=40960M",
        ),
        (
            "G=0.5",
            "it needs 0.5 of one GPU on a node; a fraction needs gres/shard or gres/mps, which no node that it could use has",
        ),
        ("c=9", "it needs 9 CPUs on a node; the nodes that otherwise suit it have at most 8"),
        ("C=ib&eth", "it needs the features of --constraint, which no node that it could use can give"),
        ("C=optical", "no node has the feature 'optical'"),
    ] {
        assert_eq!(site.never(text), note, "{text}");
    }
    assert!(site.never("N=1 G=2 mem-per-gpu=9000").starts_with("it needs 18000M of memory"));
    site.defaults.max_nodes = Some(1);
    assert_eq!(site.never("N=2"), "it needs 2 nodes, and the partition's MaxNodes is 1");
}

#[test]
fn nodes_that_are_down_are_named() {
    let mut site = Site::new([four_gpus(), four_gpus(), node(1, 1)]);
    site.cluster.set_status(1, Status::Unavailable);
    site.cluster.set_status(2, Status::Unavailable);
    let available = |text| site.cluster.could_fit_available(&site.request(text), &site.all);
    assert_eq!(available("G=4"), Ok(()));
    assert_eq!(available("G=5"), Err(Rejection::Unavailable { nodes: vec![1], required: false }));
    assert_eq!(available("w=2"), Err(Rejection::Unavailable { nodes: vec![2], required: true }));
}

#[test]
fn an_explanation_names_the_jobs_in_the_way() {
    let mut site = Site::new([four_gpus(), four_gpus(), four_gpus(), node(1, 4)]);
    site.run_until("w=0 G=3", 20);
    site.run_until("w=0 c=2", 5);
    site.run_until("w=1 c=8", 10);
    site.cluster.set_status(2, Status::Unavailable);
    let request = site.request("gres=gpu:tesla:2");
    let explanation = site.cluster.explain(&request, &site.scope(), &|job| job.to_string());
    let expected = [
        "It needs at least 1 node. Of the 3 that suit it, 0 can take its part now.",
        "On 1 node it lacks 2 tesla GPUs; at most 1 free. Job 1 is in the way.",
        "On 1 node it lacks 1 CPU; at most 0 free. Job 3 is in the way.",
        "Down or drained: 1 node.",
    ];
    assert_eq!(explanation.lines, expected);
    assert!(site.cluster.place(&request, &site.scope()).is_err());
    site.cluster.release(1);
    assert_eq!(site.nodes("gres=gpu:tesla:2"), "0");
}
