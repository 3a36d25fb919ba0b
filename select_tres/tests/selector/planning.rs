//! Backfill, reservations and preemption.

use select_tres::*;

use crate::support::*;

fn earliest(site: &Site, plan: &Plan, text: &str, duration: i64) -> Option<(Time, String)> {
    plan.earliest(&site.cluster, &site.request(text), &site.scope(), 0, duration)
        .map(|(start, own)| (start, show(&own)))
}

#[test]
fn a_job_passes_only_on_what_no_promise_needs() {
    let (mut site, mut plan) = (Site::new([four_gpus()]), Plan::new());
    site.run_until("G=2 c=2", 100);
    let (start, wide) = plan.earliest(&site.cluster, &site.request("G=3 c=2"), &site.scope(), 0, 50).unwrap();
    assert_eq!((start, show(&wide).as_str()), (100, "n0 c0,4 g0-2"));
    plan.reserve(1, &wide, start, 150);
    let place =
        |text, end| plan.place(&site.cluster, &site.request(text), &site.scope(), 0, end).map(|own| show(&own)).ok();
    assert_eq!(place("G=2", 100).unwrap(), "n0 c4 g2-3");
    assert_eq!(place("G=2", 101), None);
    assert_eq!(place("G=1", 999).unwrap(), "n0 c5 g3");
    assert_eq!(earliest(&site, &plan, "G=2", 101).unwrap().0, 150);
    let longest = |shortest| {
        plan.longest_now(&site.cluster, &site.request("G=2"), &site.scope(), 0, shortest, 500).map(|own| own.0)
    };
    assert_eq!([longest(10), longest(101)], [Some(100), None]);
}

#[test]
fn promises_at_different_times_do_not_add_up() {
    let (site, mut plan) = (Site::new([node(1, 4)]), Plan::new());
    let half = site.place("mem=8000").unwrap();
    plan.reserve(1, &half, 10, 20);
    plan.reserve(1, &half, 20, 30);
    assert_eq!(earliest(&site, &plan, "mem=8000", 100).unwrap().0, 0);
    assert_eq!(earliest(&site, &plan, "mem=8001", 100).unwrap().0, 30);
}

#[test]
fn a_block_keeps_out_all_but_its_own_jobs() {
    let (site, mut plan) = (Site::new([node(1, 4)]), Plan::new());
    plan.block(7, &site.all, [(50, 80)]);
    assert_eq!([earliest(&site, &plan, "", 50).unwrap().0, earliest(&site, &plan, "", 51).unwrap().0], [0, 80]);
    let scope = Scope { admitted_to: Some(7), ..site.scope() };
    assert!(plan.place(&site.cluster, &site.request(""), &scope, 0, 999).is_ok());
}

#[test]
fn overdue_and_endless_jobs_still_give_a_time() {
    let mut site = Site::new([node(1, 2)]);
    site.run_until("", -5);
    site.run("");
    let start = |text| earliest(&site, &Plan::new(), text, FOREVER).map(|own| own.0);
    assert_eq!([start(""), start("c=2"), start("c=3")], [Some(1), Some(FOREVER), None]);
}

#[test]
fn a_claim_keeps_cards_from_shares_without_a_time_limit() {
    let mut site = Site::new(vec![four_gpus().shared("shard", 4); 2]);
    for text in ["w=0 gres=shard:3", "w=0 gres=shard:3", "w=1 gres=shard:3"] {
        site.run(text);
    }
    let request = site.request("gres=gpu:4");
    let nodes = site.cluster.nodes_to_keep(&request, &site.scope()).unwrap();
    assert_eq!(nodes.to_string(), "1", "it has fewer jobs");
    let mut plan = Plan::new();
    plan.claim(vec![Claimant { request: request.into(), uid: 1, nodes }], 0);
    let fits = |text, end| plan.place(&site.cluster, &site.request(text), &site.scope(), 0, end).is_ok();
    assert!(!fits("w=1 gres=shard:1", FOREVER));
    assert!(fits("w=1 gres=shard:1", 100) && fits("w=0 gres=shard:1", FOREVER) && fits("w=1 c=4", FOREVER));
}

fn random_job(random: &mut Random) -> String {
    let (nodes, cpus, memory) = (random.between(1, 3), random.between(1, 6), random.between(1, 9) * 1000);
    let gres =
        [String::new(), format!("gres=gpu:{}", random.between(1, 4)), format!("gres=shard:{}", random.between(1, 4))];
    format!("N={nodes} c={cpus} mem={memory} {}", gres[random.below(3) as usize])
}

/// Whether these allocations can all be held at once.
fn coexist(allocations: &[&Allocation]) -> bool {
    (0..3).all(|node| {
        let shares: Vec<&NodeShare> = allocations.iter().filter_map(|own| own.share(node)).collect();
        let cpus: Vec<u32> = shares.iter().flat_map(|share| share.cpus.iter()).collect();
        let quarters = |card| {
            shares
                .iter()
                .flat_map(|own| &own.devices)
                .filter(|own| own.device == card)
                .map(|own| own.units * 4 / own.capacity)
                .sum::<u64>()
        };
        cpus.iter().copied().collect::<Bits>().len() as usize == cpus.len()
            && shares.iter().map(|share| share.memory_mb).sum::<u64>() <= 16000
            && (0..4).all(|card| quarters(card) <= 4)
    })
}

#[test]
fn planned_starts_are_the_earliest_and_never_collide() {
    for seed in 0..60 {
        let mut random = Random(seed);
        let (mut site, mut plan) = (Site::new(vec![four_gpus().shared("shard", 4); 3]), Plan::new());
        let mut booked: Vec<(Time, Time, Allocation)> = Vec::new();
        for _ in 0..14 {
            let (request, duration) = (site.request(&random_job(&mut random)), random.between(1, 9).into());
            let (start, allocation) = plan.earliest(&site.cluster, &request, &site.scope(), 0, duration).unwrap();
            for sooner in 0..start {
                let mut then = site.cluster.clone();
                let ended = site
                    .all
                    .iter()
                    .flat_map(|id| site.cluster.node(id).unwrap().holdings())
                    .filter(|own| own.until <= sooner);
                ended.for_each(|own| then.release(own.holder));
                assert!(plan.place(&then, &request, &site.scope(), sooner, sooner + duration).is_err(), "seed {seed}");
            }
            if start == 0 {
                site.hold(&allocation, duration);
            } else {
                plan.reserve(1, &allocation, start, start + duration);
            }
            booked.push((start, start + duration, allocation));
        }
        for (time, ..) in &booked {
            let running = booked.iter().filter(|(start, end, _)| (*start..*end).contains(time)).map(|(.., own)| own);
            assert!(coexist(&running.collect::<Vec<_>>()), "seed {seed}, time {time}");
        }
    }
}

/// The first second at which the request can be placed, found by trying each.
fn first_start(site: &Site, plan: &Plan, request: &Request, duration: i64) -> Time {
    let mut then = site.cluster.clone();
    let fits = |start: &Time| {
        let holdings = site.all.iter().flat_map(|id| site.cluster.node(id).unwrap().holdings());
        holdings.filter(|own| own.until == *start).for_each(|own| then.release(own.holder));
        plan.place(&then, request, &site.scope(), *start, start + duration).is_ok()
    };
    (0..).find(fits).unwrap()
}

#[test]
fn no_sooner_start_is_missed_among_many_nodes_and_rounds() {
    for seed in 0..seeds(3) {
        let mut random = Random(seed);
        let kinds = [four_gpus().shared("shard", 4), node(1, 6).gpus("a100", 3, 0..6), node(1, 6)];
        let mut site = Site::new((0..90).map(|id| kinds[id % 3].clone()));
        let mut plan = Plan::new();
        for tag in 0..4 {
            let nodes: NodeSet = (0..24).map(|_| random.below(90)).collect();
            let first = i64::from(random.between(1, 9));
            plan.block(tag, &nodes, (0..3).map(|round| (first + 12 * round, first + 12 * round + 3)));
        }
        for _ in 0..70 {
            let text = match random.below(5) {
                0 => format!("G={}", random.between(1, 120)),
                1 => format!("n={} mem-per-cpu=2500", random.between(1, 200)),
                2 => format!("N={} exclusive", random.between(1, 50)),
                _ => format!("{} N={}", random_job(&mut random), random.between(1, 28)),
            };
            let request = site.request(&text);
            let duration = random.between(1, 9).into();
            let (start, allocation) = plan.earliest(&site.cluster, &request, &site.scope(), 0, duration).expect(&text);
            assert_eq!(start, first_start(&site, &plan, &request, duration), "seed {seed}: {text}");
            if start == 0 {
                site.hold(&allocation, duration);
            } else {
                plan.reserve(1, &allocation, start, start + duration);
            }
        }
    }
}

#[test]
fn a_promise_that_is_taken_back_leaves_the_later_ones() {
    let (site, mut plan) = (Site::new([node(1, 4)]), Plan::new());
    let all = site.place("c=4").unwrap();
    plan.reserve(1, &all, 20, 30);
    plan.reserve(1, &all, 0, 10);
    plan.undo();
    assert_eq!([20, 21].map(|duration| earliest(&site, &plan, "", duration).unwrap().0), [0, 30]);
}

#[test]
fn what_a_plan_has_learnt_gives_way_to_an_early_end_and_a_promise_taken_back() {
    let (mut site, mut plan) = (Site::new(vec![node(1, 4); 100]), Plan::new());
    let all = site.place("N=100 c=4").unwrap();
    site.run_until("N=100 c=4", 500);
    let start = |site: &Site, plan: &Plan| earliest(site, plan, "N=100 c=4", 64).unwrap().0;
    plan.reserve(1, &all, 510, 600);
    assert_eq!(start(&site, &plan), 600);
    plan.reserve(1, &all, 600, 700);
    assert_eq!(start(&site, &plan), 700);
    plan.undo();
    assert_eq!(start(&site, &plan), 600);
    site.cluster.set_end(1, 400);
    assert_eq!(start(&site, &plan), 400);
    site.cluster.release(1);
    assert_eq!(start(&site, &plan), 0);
}

#[test]
fn a_promise_costs_a_few_looks_at_each_node_however_many_came_before() {
    let (mut site, mut plan) = (Site::new(vec![four_gpus(); 200]), Plan::new());
    for end in 1..=200 {
        site.run_until("gres=gpu:4", end);
    }
    let request = site.request("N=30 gres=gpu:4");
    for duration in 100..160 {
        plan.take_work();
        let (start, allocation) = plan.earliest(&site.cluster, &request, &site.scope(), 0, duration).unwrap();
        plan.reserve(1, &allocation, start, start + duration);
        assert!((1..50).contains(&plan.take_work()), "duration {duration}");
    }
}

fn victims(site: &Site, text: &str, holders: &[Holder], suspend: bool) -> Option<Vec<Holder>> {
    let preemptable: Vec<Preemptable> = holders.iter().map(|&holder| Preemptable { holder, suspend }).collect();
    site.cluster.victims(&site.request(text), &site.scope(), &preemptable).map(|(victims, _)| victims)
}

#[test]
fn as_few_jobs_as_possible_are_preempted() {
    let mut site = Site::new([four_gpus(), four_gpus()]);
    for text in ["w=0 G=1", "w=0 G=1", "w=0 G=1", "w=0 G=1", "w=1 G=1", "w=1 G=3"] {
        site.run(text);
    }
    assert_eq!(victims(&site, "c=2", &[1], false), Some(Vec::new()));
    assert_eq!(victims(&site, "G=1", &[3, 1], false).unwrap(), [3]);
    assert_eq!(victims(&site, "gres=gpu:3", &[1, 2, 3, 4, 5, 6], false).unwrap(), [6]);
    assert_eq!(victims(&site, "N=2 gres=gpu:2", &[1, 2, 3, 4, 5, 6], false).unwrap(), [1, 2, 6]);
    assert_eq!(victims(&site, "gres=gpu:3", &[1, 2, 5], false), None);
}

#[test]
fn a_suspended_job_gives_up_its_cpus_alone() {
    let mut site = Site::new([four_gpus()]);
    site.run("G=4 c=8");
    assert_eq!([victims(&site, "c=8", &[1], true), victims(&site, "G=1", &[1], true)], [Some(vec![1]), None]);
    site.cluster.suspend(1);
    site.run("c=2");
    assert!(!site.cluster.can_resume(1));
    site.cluster.release(2);
    assert!(site.cluster.can_resume(1));
    site.cluster.resume(1);
    assert_eq!(site.peek(""), "busy");
}

#[test]
fn victims_of_a_one_node_job_are_the_fewest_there_can_be() {
    for seed in 0..60 {
        let mut random = Random(seed);
        let mut site = Site::new(vec![four_gpus().shared("shard", 4); 3]);
        let mut holders = Vec::new();
        while holders.len() < 7 {
            let Ok(allocation) = site.place(&random_job(&mut random)) else { break };
            holders.push(site.hold(&allocation, FOREVER));
        }
        let text = format!("{} N=1", random_job(&mut random));
        let fits_without = |victims: &[Holder]| {
            let mut cluster = site.cluster.clone();
            victims.iter().for_each(|victim| cluster.release(*victim));
            cluster.place(&site.request(&text), &site.scope()).is_ok()
        };
        let subset =
            |set: u32| holders.iter().copied().filter(|holder| set >> (holder - 1) & 1 == 1).collect::<Vec<_>>();
        let fewest = (0..1 << holders.len()).map(subset).filter(|set| fits_without(set)).map(|set| set.len()).min();
        let found = victims(&site, &text, &holders, false).unwrap();
        assert!(fits_without(&found) && Some(found.len()) == fewest, "seed {seed}: {text}");
    }
}

/// So many nodes, each with four jobs. Job 1 is the most expendable.
fn full_of_small_jobs(nodes: usize) -> (Site, Vec<Holder>) {
    let mut site = Site::new(vec![four_gpus(); nodes]);
    let holders = (0..4 * nodes).map(|job| site.hold(&site.place(&format!("w={} G=1", job / 4)).unwrap(), FOREVER));
    let holders = holders.collect();
    (site, holders)
}

#[test]
fn a_wide_job_has_no_more_victims_than_it_needs() {
    let (site, holders) = full_of_small_jobs(120);
    for (text, needed) in [("N=100 gres=gpu:4", 400), ("N=50 gres=gpu:1", 50), ("G=301", 301), ("G=41", 41)] {
        assert_eq!(victims(&site, text, &holders, false).unwrap().len(), needed, "{text}");
    }
}

#[test]
fn a_shortlist_passes_over_nodes_that_cannot_be_cleared_and_grows_when_asked() {
    let (site, holders) = full_of_small_jobs(400);
    let judged = std::cell::Cell::new(0);
    // One job on each of the first ten nodes must stay.
    let terms = |holder: Holder| {
        judged.set(judged.get() + 1);
        (holder > 40 || !holder.is_multiple_of(4)).then_some(Preemptable { holder, suspend: false })
    };
    let lists = |text: &str, most: usize| {
        let request = site.request(text);
        let mut shortlist = Shortlist::new(&site.cluster, &request, &site.scope(), holders.iter().copied(), &terms);
        let lists = std::iter::from_fn(|| shortlist.widen()).take(most);
        lists.map(|list| (list.first().copied(), list.len())).collect::<Vec<_>>()
    };
    assert_eq!(lists("N=2 gres=gpu:4", 1), [(Some(41), 4 * 66)]);
    assert!(judged.get() < 400, "{}", judged.get());
    assert_eq!(lists("N=2 gres=gpu:4", 9).iter().map(|(_, count)| count).sum::<usize>(), 4 * 390);
    assert_eq!(lists("N=391 gres=gpu:4", 9), []);
    assert_eq!(lists("w=399 N=1 gres=gpu:4", 9), [(Some(1597), 4)]);
}
