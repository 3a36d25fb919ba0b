//! The grammars of a job's options, from their text to a placement.

use std::sync::Arc;

use gres::task_bind::{CpuBind, MemBind};
use gres::{Device, Inventory, Sharing};
use select_tres::{Cluster, Defaults, Hardware, Named, NodeSet, NodeSpec, Resources, Scope, Status};

/// Each line is `OPTION=VALUE`. True if the request is well formed.
pub fn request(input: &[u8]) -> bool {
    let mut ask = Resources::default();
    for (option, value) in String::from_utf8_lossy(input).lines().filter_map(|line| line.split_once('=')) {
        let (text, number) = (Some(value.to_owned()), value.parse().ok());
        match option {
            "N" => (ask.min_nodes, ask.max_nodes) = (number, number),
            "n" => ask.ntasks = number,
            "c" => ask.cpus_per_task = number,
            "G" => ask.gpus = text,
            "C" => ask.constraint = text,
            "m" => ask.distribution = text,
            "mem-per-gpu" => ask.mem_per_gpu = value.parse().ok(),
            "prefer" => ask.prefer = text,
            "gres" => ask.gres = text,
            "gres-flags" => ask.gres_flags = text,
            "gpus-per-task" => ask.gpus_per_task = text,
            "gpus-per-socket" => (ask.gpus_per_socket, ask.sockets_per_node) = (text, Some(1)),
            "tres-per-task" => ask.tres_per_task = text,
            "gpu-bind" => ask.gpu_bind = text,
            "tres-bind" => ask.tres_bind = text,
            "gpu-freq" => ask.gpu_freq = text,
            "gpu-constraint" => ask.gpu_constraint = text,
            "cpu-bind" => drop((CpuBind::parse(value), MemBind::parse(value))),
            _ => {}
        }
    }
    let defaults = Defaults { gres_names: vec!["gpu".into(), "shard".into()], ..Defaults::default() };
    let Ok(request) = select_tres::resolve(&ask, &defaults, &Named::default()) else { return false };
    assert!(select_tres::check_resources(&ask).is_ok(), "a command would refuse what the controller takes");
    request.tres_text();
    request.totals();

    let (cluster, nodes) = idle_cluster();
    let placed = cluster.place(&request, &Scope::new(&nodes, 1));
    match cluster.could_ever_fit(&request, &nodes) {
        Ok(()) => assert!(placed.is_ok(), "it would wait for ever"),
        Err(rejection) => assert!(!rejection.note().is_empty()),
    }
    true
}

fn idle_cluster() -> (Cluster, NodeSet) {
    let sharings = vec![Sharing { name: "shard".into(), units: 4 }];
    let gpu = Device { name: "gpu".into(), kind: Some("a100".into()), sharings, ..Device::default() };
    let inventory = Arc::new(Inventory { devices: vec![gpu; 4], ..Inventory::default() });
    let mut cluster = Cluster::default();
    for (id, features) in (0..).zip([["a", "b"], ["a", "c"], ["b", "c"]]) {
        let hardware =
            Hardware { sockets: 2, cores_per_socket: 4, threads_per_core: 1, memory_mb: 16000, ..Hardware::default() };
        let features = features.map(String::from).into();
        cluster.set_node(id, NodeSpec { hardware, features, inventory: inventory.clone(), ..NodeSpec::default() });
        cluster.set_status(id, Status::Up);
    }
    (cluster, (0..3).collect())
}
