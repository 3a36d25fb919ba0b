//! Random mixtures of every option, with absurd values among them. Nothing may panic, and whatever is granted is free.

use conf::SelectUnit;
use select_tres::*;

use crate::support::*;

/// `#` stands for a count, and `%` for a size.
const OPTIONS: &str = "N=# N=1-# n=# n=# c=# G=# G=# G=a:#,b:# G=0.# gres=gpu:% gres=shard:% gres=mps:% gres=tile:# \
    gres=token:%,nic:# gpus-per-node=# gpus-per-socket=# gpus-per-task=# gpus-per-task=0.# tres-per-task=gres/shard=% \
    tres-per-task=cpu=#,gres/token=% ntasks-per-node=# ntasks-per-socket=# ntasks-per-core=# ntasks-per-gpu=# \
    sockets-per-node=# threads-per-core=# cpus-per-gpu=# mem=% mem-per-cpu=% mem-per-gpu=% gpu-mem=% switches=# segment=# \
    relative=# w=0 w=1,3,3 x=2 C=[x|y] C=[x*#&y*#] prefer=y*# m=cyclic m=plane=# m=arbitrary m=*:cyclic,Pack exclusive \
    exclusive=user oversubscribe overcommit contiguous spread-job hint=nomultithread gres-flags=enforce-binding \
    gres-flags=one-task-per-sharing gpu-bind=closest gpu-bind=single:# gpu-bind=per_task:# gpu-bind=map_gpu:#*# \
    tres-bind=gres/shard:per_task:# gpu-prefer=memory>%";

fn random_options(random: &mut Random) -> String {
    let options: Vec<&str> = OPTIONS.split_whitespace().collect();
    let mut text = String::new();
    for _ in 0..random.below(5) {
        for symbol in options[random.below(options.len() as u32) as usize].chars().chain([' ']) {
            let absurd = [0, 1 << 20, 1 << 30, u32::MAX.into(), if symbol == '%' { u64::MAX } else { 1 << 31 }];
            let number = if random.one_in(8) { absurd[random.below(5) as usize] } else { random.between(1, 4).into() };
            text += &if "#%".contains(symbol) { number.to_string() } else { symbol.to_string() };
        }
    }
    text
}

fn random_site(random: &mut Random) -> Site {
    let mixed = node(2, 4).gpus("a", 2, 0..2).gpus("b", 2, 4..8).linked(|a, b| (a ^ b) as u32).threads(2).features("x");
    let mixed = mixed.devices(|_, device| device.memory_mb = Some(4)).counted("token", "red", u64::MAX, false);
    let reserved =
        four_gpus().with(|spec| (spec.hardware.reserved_cores, spec.hardware.restricted_cores_per_gpu) = (1, 1));
    let mut site = Site::new([
        mixed.clone().shared("shard", 4).shared("mps", u64::MAX),
        reserved.features("x,y").shared("tile", 2),
        node(0, 0).counted("gpu", "a", 4, false).counted("nic", "ib", 2, true).features("y"),
        mixed.weight(2).shared("shard", 3),
    ]);
    let halves = vec![Bits::range(0..2), Bits::range(2..4)];
    site.cluster.set_topology(match random.below(3) {
        0 => Topology::default(),
        1 => Topology::tree(halves.into_iter().map(|half| (0, half)).chain([(1, site.all.clone())]).collect()),
        _ => Topology::blocks(halves, &[]),
    });
    site.defaults.select.unit =
        [SelectUnit::Core, SelectUnit::Core, SelectUnit::Cpu, SelectUnit::Socket][random.below(4) as usize];
    site.defaults.sizes.max_memory = random.one_in(4).then_some(conf::Memory::PerCpu(2));
    site.defaults.max_cpus_per_socket = random.one_in(6).then_some(3);
    (site.defaults.select.multiple_sharing_gres, site.defaults.select.least_loaded) =
        (random.one_in(2), random.one_in(4));
    site
}

fn is_within(share: &NodeShare, outer: &NodeShare) -> bool {
    let is_held =
        |own: &DeviceShare| outer.devices.iter().any(|held| held.device == own.device && held.units >= own.units);
    share.cpus.is_subset(&outer.cpus) && share.memory_mb <= outer.memory_mb && share.devices.iter().all(is_held)
}

fn try_steps(site: &Site, job: &Request, allocation: &Allocation, random: &mut Random, context: &str) {
    for turn in 0..5 {
        let text = if turn < 2 { String::new() } else { random_options(random) };
        let (own, named) = ask(&text);
        let inherited =
            Resources { ntasks: job.ntasks(), tres_per_task: job.tres_text().per_task, ..Resources::default() };
        let (whole_job, exact) = (turn == 0, random.one_in(2));
        let step = StepAsk {
            job,
            allocation,
            running: &[],
            own: &own,
            inherited: &inherited,
            named: &named,
            whole_job,
            exact,
            whole: false,
            overlap: false,
            launcher: false,
        };
        let outcome = site.cluster.place_step(&step);
        let context = format!("{context}, step {turn} {text}: {outcome:?}");
        let Ok(layout) = outcome else {
            let has_binding = job.ask().gpu_bind().is_some() || job.ask().tres_bind().is_some();
            assert!(turn >= 2 || has_binding, "a plain step must run: {context}");
            continue;
        };
        let mut ranks = Vec::new();
        for (share, tasks) in layout.allocation.nodes.iter().zip(&layout.tasks) {
            assert!(is_within(share, allocation.share(share.node).unwrap()), "{context}");
            assert!(tasks.iter().all(|task| !task.cpus.is_empty() && task.cpus.is_subset(&share.cpus)), "{context}");
            ranks.extend(tasks.iter().map(|task| u64::from(task.rank)));
        }
        ranks.sort_unstable();
        assert_eq!(ranks, (0..layout.allocation.totals().tasks).collect::<Vec<_>>(), "{context}");
    }
}

#[test]
fn no_mixture_of_options_breaks_the_selector() {
    for seed in 0..seeds(400) {
        let mut random = Random(seed);
        let mut site = random_site(&mut random);
        let mut preemptable = Vec::new();
        for _ in 0..12 {
            let text = random_options(&mut random);
            let (ask, named) = ask(&text);
            let Ok(request) = select_tres::resolve(&ask, &site.defaults, &named) else { continue };
            site.cluster.observe(&request);
            let (cluster, scope, context) = (&site.cluster, site.scope(), format!("seed {seed}: {text}"));
            let least = request.totals();
            let is_possible = cluster.could_fit_available(&request, &site.all).is_ok();
            let Ok(allocation) = cluster.place(&request, &scope) else {
                assert!(!cluster.explain(&request, &scope, &|job| job.to_string()).lines.is_empty(), "{context}");
                if is_possible && ask.switches.is_none() {
                    assert!(Plan::new().earliest(cluster, &request, &scope, 0, FOREVER).is_some(), "{context}");
                    assert!(cluster.victims(&request, &scope, &preemptable).is_some(), "{context}");
                }
                continue;
            };
            let totals = allocation.totals();
            assert!(
                totals.nodes >= least.nodes && totals.tasks >= least.tasks && totals.cpus >= least.cpus,
                "{context}"
            );
            assert!(least.gres.iter().all(|own| totals.gres_count(&own.name) >= own.count), "{context}");
            for share in &allocation.nodes {
                assert!(!share.cpus.intersects(&cluster.node(share.node).unwrap().used_cpus()), "{context}");
            }
            try_steps(&site, &request, &allocation, &mut random, &context);
            preemptable
                .push(Preemptable { holder: site.hold(&allocation, random.between(1, 9).into()), suspend: false });
        }
    }
}
