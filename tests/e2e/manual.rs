//! Runs the examples of the manual: batch scripts, Slurm's commands, and pieces of trestle.toml. Follows its links.

use std::fs;
use std::path::{Path, PathBuf};

use harness::{Cluster, have_program, repository};

/// How the examples begin that are run. Those that install or start something have tests of their own.
const RUNNABLE: [&str; 11] = [
    "sacct ",
    "sacctmgr ",
    "sbatch ",
    "scancel ",
    "scontrol ",
    "squeue ",
    "sreport ",
    "srun ",
    "for ",
    "prepare=",
    "#!/bin/",
];

const CLUSTER: &str =
    "ClusterName=mycluster\nFirstJobId=7\nAccountingStoreFlags=job_script\nGresTypes=gpu\nDefMemPerCPU=10
    AccountingStorageTRES=gres/gpu,gres/gpu:a100
    NodeName=g[1-3] CPUs=8 RealMemory=8000 Gres=gpu:a100:4\nNodeName=c1 CPUs=64 RealMemory=8000
    PartitionName=gpu Nodes=g[1-3] Default=YES\nPartitionName=cpu Nodes=c1";

/// The user's own programs do nothing, and job 7 is there to be asked about.
const SETTING: &str = r#"
    for name in python torchrun train fit learner actor program prepare.sh sweep.sh job.sh; do
        printf '#!/bin/sh\n' >$name && chmod +x $name
    done
    sbatch -Q -H -t 10 job.sh"#;

/// Each block of code, with the language that its fence names.
pub fn blocks(page: &str) -> Vec<(&str, String)> {
    let (mut blocks, mut lines, mut after_blank) = (Vec::new(), page.lines().peekable(), true);
    while let Some(line) = lines.next() {
        if let Some(language) = line.strip_prefix("```") {
            blocks.push((language, lines.by_ref().take_while(|line| *line != "```").collect::<Vec<_>>().join("\n")));
        } else if line.starts_with("    ") && after_blank {
            let rest = std::iter::from_fn(|| lines.next_if(|line| line.starts_with("    ")));
            blocks.push(("", std::iter::once(line).chain(rest).map(|line| &line[4..]).collect::<Vec<_>>().join("\n")));
        }
        after_blank = line.is_empty();
    }
    blocks
}

fn pages_in(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths.sort();
    paths
}

fn pages() -> Vec<String> {
    let mut paths = pages_in(&repository("docs"));
    paths.push(repository("README.md"));
    paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

/// The anchor of each heading, as GitHub makes it.
fn anchors(page: &str) -> Vec<String> {
    let prose = page.split("```").step_by(2).flat_map(str::lines);
    let headings = prose.filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
    let is_punctuation = |letter: char| !letter.is_alphanumeric() && !" -_".contains(letter);
    headings.map(|heading| heading.to_lowercase().replace(is_punctuation, "").replace(' ', "-")).collect()
}

/// Every link on the folder's pages leads to a file, and to a heading there if the link names one.
pub fn assert_links_resolve(folder: &Path) {
    let mut dead = Vec::new();
    for path in pages_in(folder) {
        let page = fs::read_to_string(&path).unwrap();
        let links = page.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { folder.join(file) };
            let has_heading = || anchors(&fs::read_to_string(&target).unwrap()).iter().any(|found| found == anchor);
            let resolves = target.exists() && (anchor.is_empty() || has_heading());
            if !resolves {
                dead.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert!(dead.is_empty(), "these links lead nowhere: {dead:#?}");
}

fn run_page(examples: &[String]) {
    let cluster = Cluster::builder()
        .conf(CLUSTER)
        .file("gres.conf", "NodeName=g[1-3] Name=gpu Type=a100 File=@DEV@/nvidia[0-3]")
        .file("trestle.toml", "[gpu]\nallow_power_cap = true")
        .file("enroot.conf", "ENROOT_CACHE_PATH @ROOT@/work\nENROOT_DATA_PATH @ROOT@/work")
        .accounting()
        .start();
    cluster.out(SETTING);
    if examples.iter().any(|example| example.contains("--container-image")) {
        cluster.out(". $LAB/images.sh; rootfs; cp python root/bin; sqsh train.sqsh");
    }
    for example in examples {
        let is_script = example.starts_with("#!");
        cluster.write("work/example", &format!("{example}\n"));
        let run = if is_script { "sbatch --wait example" } else { "bash -e -o pipefail example" };
        cluster.out(&format!("export USER=$(id -un) PATH=$PWD:$PATH; {run} || {{ cat example >&2; false; }}"));
    }
}

#[test]
fn the_commands_and_scripts_run() {
    let is_runnable = |code: &String| RUNNABLE.iter().any(|start| code.starts_with(start));
    let has_its_needs = |code: &String| {
        (!code.contains("pmix") || have_program("ompi_info")) && (!code.contains("jq ") || have_program("jq"))
    };
    let can_contain = |code: &String| !code.contains("--container-image") || crate::containers::can_run();
    let mut count = 0;
    for page in pages() {
        let examples: Vec<String> = blocks(&page)
            .into_iter()
            .map(|(_, code)| code)
            .filter(is_runnable)
            .filter(has_its_needs)
            .filter(can_contain)
            .collect();
        count += examples.len();
        if !examples.is_empty() {
            run_page(&examples);
        }
    }
    assert!(count >= 12, "only {count} examples were found");
}

#[test]
fn the_settings_load() {
    let pages = pages();
    let settings: Vec<_> =
        pages.iter().flat_map(|page| blocks(page)).filter(|(language, _)| *language == "toml").collect();
    assert!(settings.len() >= 3);
    for (_, text) in settings {
        let files = [("slurm.conf", "NodeName=g[1-8] Gres=gpu:4\nGresTypes=gpu"), ("trestle.toml", &text)];
        assert_eq!(conf::Config::from_texts(&files).err().map(|error| error.to_string()), None, "{text}");
    }
}

#[test]
fn the_readme_links_every_page() {
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    for name in fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().file_name()) {
        assert!(readme.contains(&format!("(docs/{})", name.display())), "the README does not link {name:?}");
    }
}

#[test]
fn every_link_leads_to_a_page_and_its_heading() {
    assert_links_resolve(&repository(""));
    assert_links_resolve(&repository("docs"));
}
