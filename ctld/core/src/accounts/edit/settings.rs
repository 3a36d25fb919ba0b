//! The words of one edit.

use proto::Refusal;

use crate::accounts::keys::Word;

const LONGEST_NAME: usize = 255;

/// An edit's settings, from which each part of the work takes the words that are its own.
pub(super) struct Settings<'a>(pub Vec<Word<'a>>);

impl<'a> Settings<'a> {
    pub fn take_all(&mut self, keys: &[&str]) -> Vec<Word<'a>> {
        let (taken, left) = self.0.iter().partition(|word| keys.contains(&word.key));
        self.0 = left;
        taken
    }

    pub fn take(&mut self, key: &str) -> Option<Word<'a>> {
        self.take_all(&[key]).pop()
    }

    /// The names under any of the keys, each once. They must be fit to stand in lists, columns and dumps.
    pub fn take_names(&mut self, keys: &[&str]) -> Result<Vec<String>, Refusal> {
        let mut names: Vec<String> = Vec::new();
        for word in self.take_all(keys) {
            for name in word.items() {
                let is_unfit = |c: char| c.is_control() || "|:='\"".contains(c);
                if name.contains(is_unfit) || name.starts_with(['+', '-']) || name.len() > LONGEST_NAME {
                    return Err(word.bad(format!(
                        "a name has at most {LONGEST_NAME} bytes, no quotes, control characters, |, : or =, and no sign"
                    )));
                }
                if !names.iter().any(|known| known == name) {
                    names.push(name.to_owned());
                }
            }
        }
        Ok(names)
    }

    /// For accounts, partitions and QOS, whose names ignore letter case.
    pub fn take_lower_names(&mut self, keys: &[&str]) -> Result<Vec<String>, Refusal> {
        Ok(self.take_names(keys)?.iter().map(|name| name.to_lowercase()).collect())
    }
}
