//! Reading one `Key=Value` word of `scontrol update` into a typed value.

use conf::Invalid;
use conf::time::{TimeZone, Toward, parse_in};
use conf::units::{parse_bool, parse_megabytes, parse_minutes, parse_number};

use crate::parse::DEFAULT_NICE;
use crate::value::{FieldType, Kind, OutOfRange, Time, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    #[default]
    Waiting,
    /// Running or suspended.
    Started,
    Ended,
}

/// What an update must know beside the job's description.
#[derive(Clone, Copy, Debug, Default)]
pub struct Facts {
    pub phase: Phase,
    /// Whether the caller is one.
    pub is_operator: bool,
    pub now: Time,
    /// The limit in force, in minutes.
    pub time_limit: Option<u32>,
    /// The priority that the job shows.
    pub priority: u32,
    /// For a job that has started, when its time began to count: its start, plus the seconds that it was suspended.
    pub counted_from: Option<Time>,
}

#[derive(Debug, thiserror::Error)]
pub enum UpdateError {
    #[error("the key cannot be set on a job")]
    UnknownKey,
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error(transparent)]
    OutOfRange(#[from] OutOfRange),
    #[error("only an operator may {0}")]
    OperatorsOnly(&'static str),
    #[error("the job has not started")]
    NotStarted,
    #[error("the job has started")]
    Started,
    #[error("the job has ended")]
    Ended,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// The `+` or `-` of `Key+=Value`, or of a length of time such as `+5`.
    pub sign: Option<char>,
    pub value: Value,
}

impl Change {
    /// `key` is as typed.
    pub fn read(kind: Kind, key: &str, mut text: &str, facts: &Facts) -> Result<Self, UpdateError> {
        let mut sign = key.chars().last().filter(|last| matches!(last, '+' | '-'));
        // -1 is no limit.
        if kind == Kind::Minutes && text != "-1" && text.starts_with(['+', '-']) {
            sign = sign.or(text.chars().next());
            text = &text[1..];
        }
        Ok(Self { sign, value: read_value(kind, text, facts)? })
    }

    /// A length of time, which a sign adds to or takes from `present`. `None` is unlimited.
    pub fn minutes(&self, present: Option<u32>) -> Result<Option<u32>, UpdateError> {
        let minutes: Option<u32> = self.value.clone().into_field()?;
        match (self.sign, present.zip(minutes)) {
            (None, _) => Ok(minutes.filter(|&minutes| minutes > 0)),
            (Some(_), None) => Err(Invalid("an unlimited time cannot be added to or taken from".into()).into()),
            (Some('+'), Some((present, change))) => Ok(Some(present.saturating_add(change))),
            (Some(_), Some((present, change))) if change < present => Ok(Some(present - change)),
            (Some(_), Some(_)) => Err(Invalid("that would leave no time".into()).into()),
        }
    }
}

fn read_value(kind: Kind, text: &str, facts: &Facts) -> Result<Value, UpdateError> {
    // scontrol prints `(null)` for nothing, so that clears a setting too.
    let is_cleared = text.is_empty() || text == "(null)";
    // Commands send points in time as `@SECONDS`; any other form is read in UTC.
    let time = || parse_in(text, facts.now, Toward::Future, &TimeZone::UTC);
    Ok(match kind {
        Kind::Text | Kind::Deadline | Kind::Gres | Kind::Gpus if is_cleared => Value::Unset,
        Kind::Text | Kind::Verbatim => Value::Text(text.into()),
        Kind::Flag => Value::Flag(parse_bool(text)?),
        Kind::Count => match parse_number::<u32>(text)? {
            0 => Value::Unset,
            count => count.to_value(),
        },
        Kind::Number => parse_number::<u32>(text)?.to_value(),
        Kind::Megabytes => parse_megabytes(text)?.to_value(),
        Kind::Minutes => parse_minutes(text)?.to_value(),
        Kind::Time | Kind::Deadline => Value::Number(time()?),
        Kind::EndTime => {
            let counted_from = facts.counted_from.ok_or(UpdateError::NotStarted)?;
            let seconds = (time()? - counted_from).max(1).unsigned_abs();
            u32::try_from(seconds.div_ceil(60)).unwrap_or(u32::MAX).to_value()
        }
        Kind::Nice if text.is_empty() => Value::Number(DEFAULT_NICE),
        Kind::Nice => text.parse::<i32>().map_err(|_| Invalid("it is not a whole number".into()))?.to_value(),
        Kind::NodeRange => {
            let (least, most) = text.split_once('-').unwrap_or((text, text));
            Value::Range(parse_number(least)?, parse_number(most)?)
        }
        Kind::Gres => Value::Text(without_gres_prefixes(text).into()),
        Kind::Gpus => Value::Text(gpu_counts(text)?.into()),
        Kind::MailTypes => Value::List(mail_types(text)?),
    })
}

fn without_gres_prefixes(text: &str) -> String {
    text.replace("gres/", "").replace("gres:", "").replace('=', ":")
}

/// What `--gpus` would be given for `gres/gpu:a100:2`.
fn gpu_counts(text: &str) -> Result<String, Invalid> {
    let list = without_gres_prefixes(text);
    let counts = list.split(',').map(|item| if item == "gpu" { Some("1") } else { item.strip_prefix("gpu:") });
    let counts: Vec<&str> =
        counts.collect::<Option<_>>().ok_or_else(|| Invalid("the form is gres/gpu[:TYPE]:COUNT".into()))?;
    Ok(counts.join(","))
}

fn mail_types(text: &str) -> Result<Vec<String>, Invalid> {
    const ALL: [&str; 5] = ["BEGIN", "END", "FAIL", "REQUEUE", "INVALID_DEPEND"];
    const OTHERS: [&str; 5] = ["TIME_LIMIT", "TIME_LIMIT_50", "TIME_LIMIT_80", "TIME_LIMIT_90", "ARRAY_TASKS"];
    let mut types = Vec::new();
    for word in text.to_ascii_uppercase().split(',') {
        match word {
            "NONE" | "" => types.clear(),
            "ALL" => types.extend(ALL.map(String::from)),
            _ if ALL.contains(&word) || OTHERS.contains(&word) => types.push(word.into()),
            _ => return Err(Invalid(format!("{word} is not a type of mail"))),
        }
    }
    Ok(types)
}
