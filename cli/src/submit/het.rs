//! Cutting a command line into the components of a heterogeneous job or step, and the options that they share.

use proto::{Component, Submission};

use super::chosen::Chosen;
use super::request;
use crate::command::Command;
use crate::failure::Failure;
use crate::options::Args;

/// The command line of each component. For srun a `:` may also follow a program, and a component without one takes
/// that of the next that has one, or else of the last. Otherwise only the last component has operands.
pub(super) fn split(command: &Command, args: &Args) -> Result<Vec<Args>, Failure> {
    let has_programs = command.submits == Some(job::Command::Srun);
    let mut lines = Vec::new();
    let mut line = args.clone();
    while let Some(colon) = line.operands.iter().position(|word| word == ":").filter(|&at| at == 0 || has_programs) {
        let rest = line.operands.split_off(colon + 1);
        line.operands.pop();
        lines.push(std::mem::replace(&mut line, command.grammar().parse(rest).map_err(|why| why.status(255))?));
        if let Some(name) = ["help", "usage", "version"].into_iter().find(|name| line.has(name)) {
            return Err(Failure::error(format!("--{name} belongs before the first ':'")).status(255));
        }
    }
    lines.push(line);
    for line in &lines {
        request::check_operands(&line.operands)?;
    }
    if !has_programs {
        return Ok(lines);
    }
    let mut program =
        lines.iter().rev().map(|line| line.operands.clone()).find(|words| !words.is_empty()).unwrap_or_default();
    for line in lines.iter_mut().rev() {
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
    for option in job::OPTIONS {
        let Some(name) = option.flag_name() else { continue };
        let rivals = [&[name], option.rivals].concat();
        if option.is_of_the_whole
            && let Some(last) = components.iter().rev().find_map(|chosen| chosen.typed(&rivals)).cloned()
        {
            for chosen in components.iter_mut() {
                chosen.replace(&rivals, &last);
            }
        }
        if option.is_of_the_script
            && has_one_script
            && let Some(first) = components.iter().find_map(|chosen| chosen.typed(&rivals)).cloned()
        {
            components[0].replace(&rivals, &first);
        }
        if option.is_carried {
            carry(components, name, &rivals);
        }
    }
}

/// Gives `--name` to the later components, until one has it or a rival of its own.
fn carry(components: &mut [Chosen], name: &str, rivals: &[&str]) {
    let mut carried = None;
    for chosen in components {
        if let Some(own) = chosen.typed(rivals) {
            carried = if own.given.name == name { Some(own.clone()) } else { None };
        } else if let Some(choice) = &carried {
            chosen.replace(rivals, choice);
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
        let lines = split(&srun::COMMAND, &args.unwrap()).unwrap();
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
}
