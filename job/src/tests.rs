use std::collections::BTreeSet;

use crate::{
    Command, Details, Draft, Facts, JobOption, JobOptions, OPTIONS, Phase, Resources, UpdateError, exported_variables,
    flags_of, with_update_key,
};

/// Applies `Key=Value` words to a job that has a limit of an hour.
fn update(phase: Phase, is_operator: bool, words: &str) -> Result<Draft, UpdateError> {
    let counted_from = if phase == Phase::Waiting { None } else { Some(1000) };
    let facts = Facts { phase, is_operator, now: 1000, time_limit: Some(60), priority: 100, counted_from };
    let mut draft = Draft::new(Resources::default(), JobOptions::default(), facts);
    for (key, text) in words.split(' ').filter_map(|word| word.split_once('=')) {
        with_update_key(key).ok_or(UpdateError::UnknownKey)?.apply(&mut draft, key, text)?;
    }
    Ok(draft)
}

fn assert_unique(what: &str, names_of: impl Fn(&JobOption) -> Option<Vec<&'static str>>) {
    let mut seen = BTreeSet::new();
    for name in OPTIONS.iter().filter_map(names_of).flatten() {
        assert!(seen.insert(name), "two rows have the {what} {name}");
    }
}

#[test]
fn no_two_rows_share_a_spelling() {
    for command in [Command::Sbatch, Command::Srun, Command::Salloc] {
        let mut seen = BTreeSet::new();
        for name in flags_of(command).flat_map(|(_, flag)| flag.names()) {
            assert!(seen.insert(name), "two rows have the flag {name}");
        }
    }
    assert_unique("variable", |option| Some(option.variables.to_vec()));
    assert_unique("key", |option| Some(option.update?.0.split(',').collect()));
    assert_unique("Lua field", |option| Some(option.field.and(option.lua)?.split(',').collect()));
    assert_unique("REST field", |option| Some(vec![option.rest?.0]));
    assert_unique("JSON key", |option| Some(vec![option.json?.0]));
}

#[test]
fn a_row_agrees_with_itself() {
    for option in OPTIONS {
        let Some(flag) = option.flag else { continue };
        assert!(option.rest.is_none() || option.commands.contains(&Command::Sbatch), "{flag:?}");
        for &rival in option.rivals {
            assert!(OPTIONS.iter().any(|other| other.flag_name() == Some(rival)), "{rival}");
        }
    }
}

#[test]
fn every_key_of_an_update_changes_something() {
    let unchanged = format!("{:?}", update(Phase::Waiting, true, ""));
    for key in OPTIONS.iter().filter_map(JobOption::update_key) {
        let phase = if key == "EndTime" { Phase::Started } else { Phase::Waiting };
        let tries = ["1", "/x", "@9000", "gpu:1", "END"].map(|text| update(phase, true, &format!("{key}={text}")));
        let changed = tries.into_iter().find(Result::is_ok).expect(key);
        assert_ne!(format!("{changed:?}"), unchanged, "{key}");
    }
}

#[test]
fn a_key_may_be_cut_short_while_only_one_starts_so() {
    let key = |typed| with_update_key(typed).and_then(JobOption::update_key);
    assert_eq!([key("comm"), key("time+"), key("TimeM")], [Some("Comment"), Some("TimeLimit"), Some("TimeMin")]);
    assert_eq!([key("co"), key("Tim"), key("colour")], [None; 3]);
}

#[test]
fn a_key_may_be_used_until_its_phase_is_over() {
    assert!(update(Phase::Ended, false, "Comment=x").is_ok());
    assert!(matches!(update(Phase::Ended, true, "TimeLimit=5"), Err(UpdateError::Ended)));
    assert!(matches!(update(Phase::Started, true, "Account=x"), Err(UpdateError::Started)));
    assert!(matches!(update(Phase::Started, false, "QOS=x"), Err(UpdateError::Started)));
    assert!(update(Phase::Started, false, "Account= Licenses= Contiguous=no").is_ok());
    assert!(matches!(update(Phase::Waiting, true, "EndTime=@2000"), Err(UpdateError::NotStarted)));
}

#[test]
fn only_an_operator_gives_a_job_more() {
    for words in ["TimeLimit=+1", "EndTime=@4601", "Nice=-1", "Priority=101", "AdminComment=x", "SiteFactor=-5"] {
        assert!(matches!(update(Phase::Started, false, words), Err(UpdateError::OperatorsOnly(_))), "{words}");
        assert!(update(Phase::Started, true, words).is_ok(), "{words}");
    }
    let draft = update(Phase::Started, false, "TimeLimit-=20 Priority=0").unwrap();
    assert_eq!((draft.time_limit, draft.hold), (Some(40), Some(true)));
    assert_eq!(update(Phase::Waiting, false, "Priority=70").unwrap().options.nice, 30);
}

#[test]
fn options_come_back_from_the_controller_as_they_went_in() {
    let words = "Name=n Partition=a,b Comment=c Requeue=1 TimeLimit=5 StdOut=o MailType=END WorkDir=/w";
    let mut options = update(Phase::Waiting, false, words).unwrap().options;
    options.kill_on_invalid_dependency = Some(false);
    options.licenses = Some("solver:2".into());
    let details = Details::new(options.clone(), vec![("solver".into(), 2)]);
    assert_eq!(details.partitions, ["a", "b"]);
    assert_eq!(details.to_options(), options);
    let variables = exported_variables(&Resources { overcommit: true, ..Resources::default() }, &options);
    let entries: Vec<_> = variables.iter().map(|(name, value)| format!("{name}={}", value.lossy())).collect();
    assert_eq!(entries, ["SLURM_JOB_COMMENT=c", "SLURM_JOB_LICENSES=solver:2", "SLURM_OVERCOMMIT=1"]);
}
