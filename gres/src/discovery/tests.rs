use super::*;
use crate::{Found, Vendor};

fn merged(gres: &str, gres_conf: &str, findings: &Findings) -> Merged {
    let node = format!("NodeName=n Sockets=2 CoresPerSocket=2 Gres={gres}");
    let extras = "[[device_attributes]]\ntype = 'p40'\nset = { Memory = '24G', cc = 6.1 }";
    let config =
        Config::from_texts(&[("slurm.conf", &node), ("gres.conf", gres_conf), ("trestle.toml", extras)]).unwrap();
    merge(&config, config.node("n").unwrap(), findings)
}

fn detected(cards: &[(&str, u32)]) -> Findings {
    let seen = |&(model, minor): &(&str, u32)| Seen {
        name: GPU.into(),
        found: Found {
            id: format!("GPU-{minor}"),
            vendor: Some(Vendor::Nvidia),
            type_name: Some(model.into()),
            files: vec![format!("/dev/nvidia{minor}").into()],
            links: vec![(format!("GPU-{}", minor ^ 1), 4)],
            attributes: Vec::from_iter(model.split_once("gb_").map(|(_, profile)| ("mig".into(), profile.into()))),
            ..Found::default()
        },
        ..Seen::default()
    };
    Findings { seen: cards.iter().map(seen).collect(), sought: vec![GPU.into()], offered: Vec::new() }
}

fn summary(merged: &Merged) -> Vec<String> {
    let line = |entry: &Entry| {
        let shares: String = entry.device.sharings.iter().map(|own| format!(" {}={}", own.name, own.units)).collect();
        let absent = if entry.absent { " absent" } else { "" };
        format!("{} {}{shares}{absent}", entry.id, entry.device.kind.as_deref().unwrap_or("-"))
    };
    merged.entries.iter().map(line).collect()
}

#[test]
fn gres_conf_alone_gives_devices_shares_and_counts() {
    let lines = "Name=gpu Type=p40 File=/dev/nvidia0 Cores=0-1 Links=-1,2\nName=gpu Type=p100 File=/dev/nvidia1 CPUs=2-7\n\
                 Name=mps File=/dev/nvidia1 Count=120\nName=bw Count=4G Flags=CountOnly";
    let node = merged("gpu:2,mps:120,shard:5,bw:no_consume:4G", lines, &Findings::default());
    assert_eq!(summary(&node), ["/dev/nvidia0 p40 shard=2", "/dev/nvidia1 p100 mps=120 shard=3"]);
    let [first, second] = &node.inventory().devices[..] else { panic!("two GPUs") };
    assert_eq!((&first.links, first.memory_mb, &first.attributes["cc"][..]), (&vec![0, 2], Some(24576), "6.1"));
    assert_eq!((&second.cores, second.memory_mb), (&vec![2, 3], None));
    assert_eq!((node.counted[0].count, node.counted[0].no_consume, node.problem), (4 << 30, true, None));
}

#[test]
fn one_sharing_on_the_line_of_the_shares_reaches_the_cards() {
    let lines = "Name=gpu File=/dev/nvidia[0-1]\nName=mps Count=200 Flags=one_sharing";
    let inventory = merged("gpu:2,mps:200", lines, &Findings::default()).inventory();
    assert_eq!(inventory.devices.iter().map(|card| card.flags.concat()).collect::<Vec<_>>(), ["one_sharing"; 2]);
}

#[test]
fn files_that_contradict_slurm_conf_are_a_problem() {
    for (gres, lines, problem) in [
        ("gpu:4", "Name=gpu File=/dev/nvidia[0-1]", "gres/gpu count reported lower than configured (2 < 4)"),
        (
            "gpu:a100:1",
            "Name=gpu Type=a10 File=/dev/nvidia0",
            "gres/gpu:a100 count reported lower than configured (0 < 1)",
        ),
        ("bw:9", "Name=bw Count=4", "gres/bw count reported lower than configured (4 < 9)"),
        ("mps:100", "", "gres/mps count reported lower than configured (0 < 100)"),
    ] {
        assert_eq!(merged(gres, lines, &Findings::default()).problem.as_deref(), Some(problem));
    }
}

#[test]
fn detected_cards_keep_pci_order_and_take_the_types_of_slurm_conf() {
    let cards = [
        ("nvidia_a100_80gb_3g.40gb", 3),
        ("nvidia_a100_80gb", 1),
        ("nvidia_a10", 2),
        ("nvidia_a100_80gb", 0),
        ("t4", 4),
    ];
    let node = merged("gpu:a10:1,gpu:a100:2,gpu:3g.40gb:1", "Name=gpu File=/dev/nvidia0 Cores=2-3", &detected(&cards));
    assert_eq!(summary(&node), ["GPU-3 3g.40gb", "GPU-1 a100", "GPU-2 a10", "GPU-0 a100"]);
    assert_eq!((&node.entries[1].device.links, &node.entries[3].device.cores), (&vec![0, 0, 0, 4], &vec![2, 3]));
    assert_eq!((node.spare_files, node.problem), (vec![PathBuf::from("/dev/nvidia4")], None));
}

#[test]
fn a_card_that_is_not_detected_costs_only_itself() {
    let mut findings = detected(&[("t4", 0), ("t4", 1)]);
    findings.seen[0].gone = true;
    let node = merged("gpu:3,shard:6", "", &findings);
    assert_eq!(summary(&node), ["GPU-0 - shard=2 absent", "GPU-1 - shard=2", "gpu#2 - shard=2 absent"]);
    assert_eq!(node.problem, None);
    assert_eq!(summary(&merged("gpu:1", "", &findings)), ["GPU-1 -"]);
}
