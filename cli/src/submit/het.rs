//! Cutting a command line into the components of a heterogeneous job or step, and the options that they share.

use proto::{Component, Submission};

use super::chosen::Chosen;
use crate::command::Command;
use crate::failure::Failure;
use crate::options::Args;

/// Options that hold for the later components too, until one of those gives its own. Each entry lists options that
/// undo each other.
const CARRIED: &[&[&str]] = &[
    &["account"],
    &["acctg-freq"],
    &["begin"],
    &["chdir"],
    &["comment"],
    &["deadline"],
    &["dependency"],
    &["distribution"],
    &["error"],
    &["exclude"],
    &["export"],
    &["job-name"],
    &["kill-on-invalid-dep"],
    &["mcs-label"],
    &["mem", "mem-per-cpu", "mem-per-gpu"],
    &["nice"],
    &["no-kill"],
    &["open-mode"],
    &["output"],
    &["priority"],
    &["propagate"],
    &["qos"],
    &["reservation"],
    &["signal"],
    &["task-epilog"],
    &["task-prolog"],
    &["time"],
    &["time-min"],
    &["unbuffered"],
    &["wckey"],
];

/// Of the carried options' rivals, these are not carried themselves.
const NOT_CARRIED: [&str; 2] = ["mem-per-cpu", "mem-per-gpu"];

/// Options that steer the command or the whole job, whichever component they are written in.
const OF_THE_WHOLE: &[&[&str]] = &[
    &["bell", "no-bell"],
    &["clusters"],
    &["disable-status", "quit-on-interrupt"],
    &["epilog"],
    &["export-file"],
    &["get-user-env"],
    &["hold"],
    &["ignore-signals"],
    &["immediate"],
    &["input"],
    &["kill-command"],
    &["kill-on-bad-exit"],
    &["label"],
    &["mpi"],
    &["msg-timeout"],
    &["no-shell"],
    &["parsable"],
    &["prolog"],
    &["pty"],
    &["quiet"],
    &["requeue", "no-requeue"],
    &["test-only"],
    &["wait"],
];

/// sbatch and salloc have one script or command, so these are of the whole job unless the first component has its own.
const OF_THE_SCRIPT: [&str; 6] = ["chdir", "error", "export", "open-mode", "output", "propagate"];

/// The command line of each component. For srun a `:` may also follow a program, and a component without one takes
/// that of the next that has one, or else of the last. Otherwise only the last component has operands.
pub(super) fn split(command: &Command, args: &Args, has_programs: bool) -> Result<Vec<Args>, Failure> {
    let (mut lines, mut line) = (Vec::new(), args.clone());
    while let Some(colon) = line.operands.iter().position(|word| word == ":").filter(|&at| at == 0 || has_programs) {
        let rest = line.operands.split_off(colon + 1);
        line.operands.pop();
        lines.push(std::mem::replace(&mut line, command.grammar().parse(rest).map_err(|why| why.status(255))?));
        if let Some(name) = ["help", "usage", "version"].into_iter().find(|name| line.has(name)) {
            return Err(Failure::error(format!("--{name} belongs before the first ':'")).status(255));
        }
    }
    lines.push(line);
    let mut program =
        lines.iter().rev().map(|line| line.operands.clone()).find(|words| !words.is_empty()).unwrap_or_default();
    for line in lines.iter_mut().rev().filter(|_| has_programs) {
        if line.operands.is_empty() {
            line.operands = program.clone();
        }
        program = line.operands.clone();
    }
    Ok(lines)
}

/// Passes options between components whose own have been settled.
pub(super) fn share(components: &mut [Chosen], has_one_script: bool) {
    if components.len() < 2 {
        return;
    }
    for rivals in OF_THE_WHOLE {
        let last = components.iter().rev().find_map(|chosen| chosen.typed(rivals)).cloned();
        last.iter().for_each(|choice| components.iter_mut().for_each(|chosen| chosen.replace(rivals, choice)));
    }
    for name in OF_THE_SCRIPT.into_iter().filter(|_| has_one_script) {
        if let Some(choice) = components.iter().find_map(|chosen| chosen.typed(&[name])).cloned() {
            components[0].replace(&[name], &choice);
        }
    }
    for rivals in CARRIED {
        let mut carried = None;
        for chosen in components.iter_mut() {
            match chosen.typed(rivals) {
                Some(own) => carried = Some(own.clone()).filter(|own| !NOT_CARRIED.contains(&own.given.name)),
                None => carried.iter().for_each(|choice| chosen.replace(rivals, choice)),
            }
        }
    }
}

/// One submission from that of each component.
pub(super) fn join(components: Vec<Submission>) -> Submission {
    let mut components = components.into_iter();
    let first = components.next().unwrap_or_default();
    let later = components.map(|Submission { resources, options, .. }| Component { resources, options });
    Submission { components: later.collect(), ..first }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::submit::chosen::tests::chosen;
    use crate::submit::srun;

    #[test]
    fn a_component_without_a_program_takes_the_next() {
        let args = srun::COMMAND.grammar().parse("-n1 : -n2 a -x : b : -n4".split(' ').map(Into::into).collect());
        let lines = split(&srun::COMMAND, &args.unwrap(), true).unwrap();
        let seen =
            lines.iter().map(|line| format!("{}={}", line.text("ntasks").unwrap_or_default(), line.words().join(" ")));
        assert_eq!(seen.collect::<Vec<_>>(), ["1=a -x", "2=a -x", "=b", "4=b"]);
    }

    #[test]
    fn some_options_carry_over_and_some_hold_for_all() {
        let variables = [("SBATCH_ACCOUNT", "variable")];
        let lines = ["-A typed -n4 --mem=1G -p x", "--parsable", "--mem-per-cpu=5 -A own", "-o file"];
        let mut all = lines.map(|line| chosen("", &variables, line).unwrap());
        share(&mut all, true);
        let values = |name| all.each_ref().map(|chosen| chosen.get(name).map_or("-".into(), |it| it.given.text()));
        assert_eq!(values("account"), ["typed", "typed", "own", "own"]);
        assert_eq!(values("mem"), ["1G", "1G", "-", "-"]);
        assert_eq!(values("mem-per-cpu"), ["-", "-", "5", "-"]);
        assert_eq!((values("ntasks"), values("partition")[1].as_str()), (["4", "-", "-", "-"].map(String::from), "-"));
        assert_eq!((values("parsable"), values("output")[0].as_str()), (["", "", "", ""].map(String::from), "file"));
    }

    #[test]
    fn every_shared_option_exists() {
        let commands = [&srun::COMMAND, &crate::submit::sbatch::COMMAND, &crate::submit::salloc::COMMAND];
        for name in CARRIED.iter().chain(OF_THE_WHOLE).copied().flatten().chain(&OF_THE_SCRIPT) {
            assert!(commands.iter().any(|it| it.grammar().options().any(|option| option.name() == *name)), "{name}");
        }
    }
}
