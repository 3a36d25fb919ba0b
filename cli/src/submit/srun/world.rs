//! Joining the parts of a heterogeneous step into one set of ranks.

use proto::stream::{Input, Launch, Output, World};
use proto::{Bytes, StepGrant};

/// Numbers each part's ranks on from the part before, and gives each part's place in the whole. An ordinary step has
/// none.
pub fn join(grant: &mut StepGrant) -> Vec<World> {
    if grant.others.is_empty() {
        return Vec::new();
    }
    let mut nodes = Vec::new();
    let mut places = Vec::new();
    let mut tasks = 0;
    let later = grant.others.iter_mut().map(|part| &mut part.nodes);
    for part in std::iter::once(&mut grant.nodes).chain(later) {
        let rank_offset = tasks;
        places.push((nodes.len() as u32, rank_offset));
        for node in part {
            for rank in &mut node.ranks {
                *rank += rank_offset;
            }
            tasks += node.ranks.len() as u32;
            nodes.push((node.name.clone(), node.ranks.clone()));
        }
    }
    let world = |((node_offset, rank_offset), part)| World {
        name: grant.step.to_string(),
        nodes: nodes.clone(),
        part,
        node_offset,
        rank_offset,
    };
    places.into_iter().zip(0..).map(world).collect()
}

/// Fits a part's launch, whose options name ranks of the whole, to its nodes, which count the part's own.
pub fn enter(launch: &mut Launch, world: World, part: &StepGrant) {
    let has = |rank: u32| part.nodes.iter().any(|node| node.ranks.contains(&rank));
    let own = |rank: u32| if has(rank) { Some(rank - world.rank_offset) } else { None };
    if let Input::RelayTo(rank) = launch.stdin {
        launch.stdin = own(rank).map_or(Input::None, Input::RelayTo);
    }
    for output in [&mut launch.stdout, &mut launch.stderr] {
        if let Output::RelayFrom(rank) = *output {
            *output = own(rank).map_or(Output::None, Output::RelayFrom);
        }
    }
    launch.terminal =
        launch.terminal.and_then(|terminal| Some(proto::stream::Terminal { rank: own(terminal.rank)?, ..terminal }));
    launch.overrides.extend(totals(&world));
    launch.world = Some(world);
}

/// Tasks see the number, counts and nodes of the whole step. A node is counted once for each part that is on it.
fn totals(world: &World) -> Vec<Bytes> {
    let counts: Vec<usize> = world.nodes.iter().map(|(_, ranks)| ranks.len()).collect();
    let per_node = conf::units::format_repeats(counts.iter().map(|&count| count as u32));
    let nodelist = conf::hostlist::compress(world.nodes.iter().map(|(name, _)| name));
    let step = world.name.rsplit('.').next().unwrap_or_default();
    let values: [(&[&str], String); 5] = [
        (&["STEP_ID", "STEPID"], step.to_owned()),
        (&["NTASKS", "NPROCS", "STEP_NUM_TASKS"], counts.iter().sum::<usize>().to_string()),
        (&["NNODES", "JOB_NUM_NODES", "STEP_NUM_NODES"], counts.len().to_string()),
        (&["NODELIST", "JOB_NODELIST", "STEP_NODELIST"], nodelist),
        (&["TASKS_PER_NODE", "STEP_TASKS_PER_NODE"], per_node),
    ];
    values
        .iter()
        .flat_map(|(names, value)| names.iter().map(move |name| format!("SLURM_{name}={value}").into()))
        .collect()
}
