//! Reading the `Key=Value` words of scontrol.

use job::{Change, Facts, Kind};
use proto::control::Settings;
use proto::{Refusal, Time};

/// The words after this key are job_submit.lua's, and have an operator's rights. The controller takes it from no command.
pub const BY_SITE: &str = "job_submit.lua";

/// One word, with the `+` or `-` of `Key+=Value` set apart.
pub(crate) struct Setting<'a> {
    /// In lower case.
    pub key: String,
    pub sign: Option<char>,
    pub value: &'a str,
    pub typed: &'a str,
}

pub(crate) fn read(settings: &Settings) -> impl Iterator<Item = Setting<'_>> {
    settings.iter().map(|(typed, value)| {
        let sign = typed.chars().last().filter(|sign| matches!(sign, '+' | '-'));
        Setting { key: typed.trim_end_matches(['+', '-']).to_ascii_lowercase(), sign, value, typed }
    })
}

/// The last value given under any of these keys, which are in lower case.
pub(crate) fn find<'a>(settings: &'a Settings, keys: &[&str]) -> Option<&'a str> {
    read(settings).filter(|setting| keys.contains(&setting.key.as_str())).last().map(|setting| setting.value)
}

impl Setting<'_> {
    pub fn invalid(&self, cause: impl std::fmt::Display) -> Refusal {
        Refusal::new(format!("Invalid input: {}={}", self.typed, self.value)).note(cause.to_string())
    }

    pub fn unknown(&self, what: &str) -> Refusal {
        Refusal::new(format!("Update of this parameter is not supported: {}={}", self.typed, self.value))
            .note(format!("{} is not something that can be set on {what}", self.typed))
    }

    /// Empty text, and what scontrol prints for nothing, clear a setting.
    pub fn text(&self) -> Option<String> {
        Some(self.value.to_owned()).filter(|text| !text.is_empty() && text != "(null)")
    }

    pub fn number<T: TryFrom<u64>>(&self) -> Result<T, Refusal> {
        conf::units::parse_number(self.value).map_err(|cause| self.invalid(cause))
    }

    /// A length of time in minutes, which a sign adds to or takes from `present`. `None` is unlimited.
    pub fn minutes(&self, present: Option<u32>) -> Result<Option<u32>, Refusal> {
        let change = Change::read(Kind::Minutes, self.typed, self.value, &Facts::default());
        change.and_then(|change| change.minutes(present)).map_err(|cause| self.invalid(cause))
    }

    /// Commands send points in time as `@SECONDS`; any other form is read in UTC.
    pub fn time(&self, now: Time) -> Result<Time, Refusal> {
        use conf::time::{TimeZone, Toward, parse_in};
        parse_in(self.value, now, Toward::Future, &TimeZone::UTC).map_err(|cause| self.invalid(cause))
    }

    /// Replaces a list, or adds to it or takes from it.
    pub fn edit_list(&self, list: &mut Vec<String>) {
        let items: Vec<String> = self.value.split(',').filter(|item| !item.is_empty()).map(Into::into).collect();
        list.retain(|item| self.sign.is_some() && !items.contains(item));
        if self.sign != Some('-') {
            list.extend(items);
        }
    }
}
