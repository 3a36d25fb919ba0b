//! Replays production traces against the selector alone, and prints the share of the GPUs that gets allocated.
//!
//!     cargo run --release -p trestle-select-tres --example packing -- FOLDER [SEEDS]
//!
//! This is the experiment of Weng et al., "Beware of Fragmentation" (USENIX ATC 2023): tasks arrive in random order
//! until they have asked for 130% of the GPUs, never end, and are dropped if no node has room. FOLDER has nodes.csv
//! (`cpu_milli,memory_mib,gpu,model`) and traces (`cpu_milli,memory_mib,num_gpu,gpu_milli[,gpu_spec]`).

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gres::{Device, Inventory, Sharing};
use select_tres::{Cluster, Defaults, FOREVER, Hardware, Named, NodeSet, NodeSpec, Request, Resources, Scope, Status};

const SHARDS: u64 = 1000;
/// A CPU here stands for a tenth of a real one.
const CPU_MILLI: u32 = 100;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn rows(text: &str) -> impl Iterator<Item = Vec<&str>> {
    text.lines().skip(1).map(|line| line.split(',').collect::<Vec<_>>()).filter(|row| row.len() >= 4)
}

fn node(row: &[&str]) -> Result<NodeSpec> {
    let sharings = vec![Sharing { name: gres::SHARD.into(), units: SHARDS }];
    let devices = vec![Device { name: gres::GPU.into(), sharings, ..Device::default() }; row[2].parse()?];
    let (cores_per_socket, memory_mb) = (row[0].parse::<u32>()? / CPU_MILLI, row[1].parse()?);
    Ok(NodeSpec {
        hardware: Hardware { sockets: 1, cores_per_socket, threads_per_core: 1, memory_mb, ..Hardware::default() },
        inventory: Arc::new(Inventory { devices, counted: Vec::new() }),
        weight: 1,
        features: vec![row[3].to_owned()],
    })
}

/// A task, and the thousandths of a GPU that it asks for.
fn task(row: &[&str]) -> Result<(Request, u64)> {
    let milli = row[2].parse::<u64>()? * row[3].parse::<u64>()?;
    let ask = Resources {
        ntasks: Some(1),
        cpus_per_task: Some(((row[0].parse::<u32>()? + CPU_MILLI / 2) / CPU_MILLI).max(1)),
        mem_per_node: Some(row[1].parse::<u64>()?.max(1)),
        gres: Some(if milli >= SHARDS { format!("gpu:{}", milli / SHARDS) } else { format!("shard:{milli}") }),
        constraint: row.get(4).map(|models| models.to_string()),
        ..Resources::default()
    };
    let gres_names = vec![gres::GPU.into(), gres::SHARD.into()];
    let select = conf::Select { memory: true, ..Default::default() };
    let defaults = Defaults { select, gres_names, ..Defaults::default() };
    Ok((select_tres::resolve(&ask, &defaults, &Named::default())?, milli))
}

/// The percentage allocated, and the mean time that a task took.
fn replay(nodes: &[NodeSpec], tasks: &[(Request, u64)], seed: u64) -> (f64, Duration) {
    let (mut cluster, all) = (Cluster::default(), NodeSet::range(0..nodes.len() as u32));
    for (id, spec) in (0..).zip(nodes) {
        cluster.set_node(id, spec.clone());
        cluster.set_status(id, Status::Up);
    }
    let capacity = nodes.iter().map(|node| node.inventory.gpu_count() as u64 * SHARDS).sum::<u64>();
    let mut state = seed;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let (mut waiting, began) = (tasks.iter().collect::<Vec<_>>(), Instant::now());
    let (mut asked, mut given, mut jobs) = (0, 0, 0);
    loop {
        let (request, milli) =
            if waiting.is_empty() { &tasks[below(tasks.len())] } else { waiting.swap_remove(below(waiting.len())) };
        asked += milli;
        if asked * 10 > capacity * 13 {
            return (100.0 * given as f64 / capacity as f64, began.elapsed() / jobs.max(1));
        }
        jobs += 1;
        cluster.observe(request);
        if let Ok(allocation) = cluster.place(request, &Scope::new(&all, 0)) {
            cluster.hold(jobs.into(), 0, &allocation, FOREVER);
            given += milli;
        }
    }
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let folder = arguments.next().ok_or("usage: packing FOLDER [SEEDS]")?;
    let seeds: u64 = arguments.next().map_or(Ok(3), |seeds| seeds.parse())?;
    let nodes = std::fs::read_to_string(Path::new(&folder).join("nodes.csv"))?;
    let nodes: Vec<NodeSpec> = rows(&nodes).map(|row| node(&row)).collect::<Result<_>>()?;
    let mut paths = std::fs::read_dir(&folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        let text = std::fs::read_to_string(&path).unwrap_or_default();
        if !text.starts_with("cpu_milli,memory_mib,num_gpu") {
            continue;
        }
        let tasks: Vec<_> = rows(&text).map(|row| task(&row)).collect::<Result<_>>()?;
        if tasks.iter().all(|(_, milli)| *milli == 0) {
            return Err(format!("{} asks for no GPUs", path.display()).into());
        }
        let runs: Vec<_> = (1..=seeds.max(1)).map(|seed| replay(&nodes, &tasks, seed)).collect();
        let mean = runs.iter().map(|(percent, _)| percent).sum::<f64>() / runs.len() as f64;
        println!("{:<14} {mean:.2}%  {:.0?} a task", path.file_stem().unwrap_or_default().display(), runs[0].1);
    }
    Ok(())
}
