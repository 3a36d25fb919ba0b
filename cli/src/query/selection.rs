//! How users name jobs, steps and users on a command line.

use proto::control::Target;
use proto::query::{JOB_FORMS, parse_target};

use crate::failure::Failure;

/// Cuts a list of jobs at the commas and blanks outside brackets.
fn split_jobs(list: &str) -> impl Iterator<Item = &str> {
    let mut bracketed = false;
    let separates = move |c: char| {
        bracketed = (bracketed || c == '[') && c != ']';
        !bracketed && (c == ',' || c.is_whitespace())
    };
    list.split(separates).filter(|item| !item.is_empty())
}

/// The jobs of some lists. `invalid` gives the command's own first line about a word that names none.
pub(super) fn targets(lists: &[impl AsRef<str>], invalid: fn(&str) -> Failure) -> Result<Vec<Target>, Failure> {
    let read = |text: &str| parse_target(text).ok_or_else(|| invalid(text).note(JOB_FORMS));
    lists.iter().flat_map(|list| split_jobs(list.as_ref())).map(read).collect()
}

/// A user's name or number. A number needs no entry in the user database.
pub(super) fn uid(user: &str) -> Option<u32> {
    if user.bytes().all(|byte| byte.is_ascii_digit())
        && let Ok(uid) = user.parse()
    {
        return Some(uid);
    }
    service::find_user(user).ok().map(|user| user.uid.as_raw())
}

pub(super) fn own_uid() -> u32 {
    service::own_ids().0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_form_of_job() {
        let read: Vec<_> = split_jobs("7,7_3 7_[1-4,9%2],7_*,7.0,7_3.batch,7+1.0,")
            .map(|text| parse_target(text).unwrap().to_string())
            .collect();
        assert_eq!(read, ["7", "7_3", "7_[1-4,9]", "7", "7.0", "7_3.batch", "7+1.0"]);
    }

    #[test]
    fn refuses_what_is_no_job() {
        for text in ["", "0", "-1", "+7", "word", "7_", "7_[1", "7_[]", "7_x", "7.", "7.x", "4294967296", "7+", "7+1_2"]
        {
            assert_eq!(parse_target(text), None, "{text}");
        }
    }
}
