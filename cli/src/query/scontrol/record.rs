//! The `Key=Value` paragraphs that `scontrol show` prints.

use std::fmt::Display;

use conf::units::format_seconds;

use crate::query::cell::NULL;
use crate::text::{Clock, Output, clean};

/// Writes records word by word. Every value is cleaned, so none can start a line of its own.
pub(super) struct Records {
    pub out: Output,
    pub clock: Clock,
    oneliner: bool,
    /// What goes before the next word.
    separator: &'static str,
}

impl Records {
    pub fn new(oneliner: bool, clock: Clock) -> Self {
        Self { out: Output::default(), clock, oneliner, separator: "" }
    }

    pub fn word(&mut self, key: &str, value: impl Display) -> &mut Self {
        self.out.text().push_str(std::mem::replace(&mut self.separator, " "));
        self.out.text().push_str(&clean(&format!("{key}={value}")));
        self
    }

    /// `(null)` stands for empty text.
    pub fn text(&mut self, key: &str, value: &str) -> &mut Self {
        self.word(key, if value.is_empty() { NULL } else { value })
    }

    pub fn or(&mut self, key: &str, value: Option<impl Display>, absent: &str) -> &mut Self {
        match value {
            Some(value) => self.word(key, value),
            None => self.word(key, absent),
        }
    }

    /// Empty text is left out.
    pub fn given(&mut self, key: &str, value: &str) -> &mut Self {
        if value.is_empty() { self } else { self.word(key, value) }
    }

    pub fn yes_no(&mut self, key: &str, value: bool) -> &mut Self {
        self.word(key, if value { "YES" } else { "NO" })
    }

    pub fn time(&mut self, key: &str, time: Option<proto::Time>, absent: &str) -> &mut Self {
        self.word(key, self.clock.format_or(time, absent))
    }

    pub fn minutes(&mut self, key: &str, minutes: Option<u32>, absent: &str) -> &mut Self {
        self.or(key, minutes.map(|minutes| format_seconds(u64::from(minutes) * 60)), absent)
    }

    /// The next word, if there is one, starts a line.
    pub fn line(&mut self) -> &mut Self {
        self.separator = if self.oneliner { " " } else { "\n   " };
        self
    }

    /// The same, indented further.
    pub fn inner_line(&mut self) -> &mut Self {
        self.separator = if self.oneliner { "   " } else { "\n     " };
        self
    }

    /// Ends a record that has no blank line after it.
    pub fn end_line(&mut self) {
        self.separator = "";
        self.out.end_line();
    }

    pub fn end(&mut self) {
        self.end_line();
        if !self.oneliner {
            self.out.end_line();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_cannot_forge_a_record() {
        for (oneliner, expected) in
            [(false, "A=x\\n\\nA=y B=(null)\n   D=NO\n\n"), (true, "A=x\\n\\nA=y B=(null) D=NO\n")]
        {
            let mut records = Records::new(oneliner, Clock::utc("", 0));
            records.word("A", "x\n\nA=y").text("B", "").line().given("C", "").line().yes_no("D", false).line().end();
            assert_eq!(records.out.text(), expected);
        }
    }
}
