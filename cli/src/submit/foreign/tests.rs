use itertools::Itertools;

use super::{Translation, translate};
use crate::submit::chosen::tests::chosen;
use crate::submit::sbatch::COMMAND;

/// `others` are on an `#SBATCH` line.
fn read(lines: &str, others: &str) -> Result<Translation, String> {
    let others = chosen(others, &[], "").unwrap();
    translate(format!("#!/bin/sh\n{lines}\n").as_bytes(), &others).map_err(|failure| failure.to_string())
}

/// The last value of each option, by name.
fn options(lines: &str) -> String {
    let found = read(lines, "").unwrap();
    let names = found.options.iter().map(|(_, given)| given.name).sorted().dedup();
    names
        .map(|name| {
            assert!(COMMAND.grammar().options().any(|option| option.name() == name), "sbatch has no --{name}");
            format!("{name}={}", found.text(name).unwrap())
        })
        .join(" ")
}

#[test]
fn pbs_lines_become_options() {
    for (line, expected) in [
        ("-N a -qgpu@server -A lab -h -r n", "account=lab hold= job-name=a no-requeue= partition=gpu"),
        ("-l nodes=2:ppn=4:gpus=1:ib+g7", "constraint=ib gpus-per-node=1 nodelist=g7 nodes=3 ntasks=9"),
        ("-l select=2:ncpus=8:mpiprocs=2:mem=4gb", "cpus-per-task=4 mem=4g mincpus=8 nodes=2 ntasks-per-node=2"),
        ("-l walltime=1:00:00,cput=9:00:00,pmem=1gb,mem=2048b", "mem=2K time=1:00:00"),
        ("-l naccelerators=2,accelerator=true,file=9,procs=3", "gres=gpu:2 ntasks=3 tmp=9M"),
        ("-e host:/e.$PBS_JOBID -j eo -o o", "output=/e.%j"),
        ("-v A=1 -V -v B", "export=ALL,A=1,B"),
        (
            "-m ae -M a@b -t 1-4%2 -W depend=afterok:7",
            "array=1-4%2 dependency=afterok:7 mail-type=FAIL,END mail-user=a@b",
        ),
        ("-a 203001021530.07 --job_name=x -d /tmp", "begin=2030-01-02T15:30:07 chdir=/tmp job-name=x"),
    ] {
        assert_eq!(options(&format!("#PBS {line}")), expected);
    }
}

#[test]
fn bsub_lines_become_options() {
    for (line, expected) in [
        ("-J a -n 2,4 -W 1:30 -x -m 'g1 g2'", "exclusive= job-name=a nodelist=g1,g2 ntasks=4 time=1:30:00"),
        ("-oo o.%J.%I -cwd /tmp -M 2048", "chdir=/tmp mem-per-cpu=2048K output=o.%J.%a"),
        ("-gpu num=2/task -R 'span[ptile=4]' -P lab", "account=lab gpus-per-task=2 ntasks-per-node=4"),
    ] {
        assert_eq!(options(&format!("#BSUB {line}")), expected);
    }
}

#[test]
fn lines_after_a_command_count_unless_they_are_another_scripts() {
    assert_eq!(options("date\n#PBS -N late\ncat <<END\n#PBS -q other\nEND\n#PBS_O_WORKDIR is set"), "job-name=late");
    assert_eq!(options(&format!("{}#PBS -N far", "date\n".repeat(101))), "");
}

#[test]
fn what_is_lost_or_overridden_draws_a_warning() {
    let warnings = |lines, others| read(lines, others).unwrap().warnings;
    assert_eq!(warnings("#PBS -l vmem=1gb", ""), ["-l vmem on line 2 has no effect: sbatch has no such option"]);
    assert_eq!(warnings("\n#PBS -N a -q b", "-J z -p b"), ["the #PBS on line 3 overrides --job-name on line 2"]);
    assert_eq!(
        warnings("#PBS -N a\n#BSUB -J b", ""),
        ["the #PBS lines, from line 2, are ignored: the script has #BSUB lines"]
    );
}

#[test]
fn mistakes_are_named_with_their_line() {
    for (line, cause) in [
        ("#PBS -X", "invalid option -- 'X'"),
        ("#PBS -é", "invalid option"),
        ("#PBS word", "Invalid argument: word"),
        ("#PBS -N", "requires an argument"),
        ("#PBS -l nodes=2:ppn=x", "Invalid argument: -l"),
        ("#PBS -l select=1:ncpus=2+3", "heterogeneous"),
        ("#PBS -W umask=9", "octal"),
        ("#BSUB -J 'open", "Unmatched"),
    ] {
        let message = read(line, "").unwrap_err();
        assert!(message.contains(cause) && message.contains("line 2") && message.contains("--ignore-pbs"), "{message}");
    }
}
