//! Reads the records that `scontrol show job` and `scontrol show reservation` print.

/// The keys whose value may hold anything, and runs to the end of its line or beyond.
const FREE_TEXT: [&str; 11] = [
    "AdminComment",
    "Command",
    "Comment",
    "Extra",
    "JobName",
    "StdErr",
    "StdIn",
    "StdOut",
    "SubmitLine",
    "SystemComment",
    "WorkDir",
];

#[derive(Debug, Default)]
pub(super) struct Record(Vec<(String, String)>);

impl Record {
    /// Nothing for the words that stand for no value.
    pub fn get(&self, key: &str) -> Option<&str> {
        let (_, value) = self.0.iter().find(|(known, _)| known == key)?;
        let is_unset = match value.as_str() {
            "" | "(null)" => true,
            "N/A" | "Unknown" => !FREE_TEXT.contains(&key),
            _ => false,
        };
        if is_unset { None } else { Some(value) }
    }

    pub fn count(&self, key: &str) -> usize {
        self.0.iter().filter(|(known, _)| known == key).count()
    }

    pub fn number(&self, key: &str) -> Option<u32> {
        self.get(key)?.parse().ok()
    }

    /// True if the line ends in free text.
    fn add_line(&mut self, line: &str) -> bool {
        let mut rest = line.trim();
        while !rest.is_empty() {
            let (word, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
            if let Some((key, value)) = word.split_once('=') {
                if FREE_TEXT.contains(&key) {
                    self.0.push((key.to_owned(), rest[key.len() + 1..].to_owned()));
                    return true;
                }
                self.0.push((key.to_owned(), value.to_owned()));
            }
            rest = after.trim_start();
        }
        false
    }
}

/// A record begins with `first_key` at the start of a line. Slurm indents its later lines.
pub(super) fn records(text: &str, first_key: &str) -> Vec<Record> {
    let mut records = Vec::<Record>::new();
    let mut is_in_free_text = false;
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let is_first = line.strip_prefix(first_key).is_some_and(|rest| rest.starts_with('='));
        if is_first {
            records.push(Record::default());
        }
        let Some(record) = records.last_mut() else { continue };
        match record.0.last_mut() {
            Some((_, value)) if is_in_free_text && !line.starts_with("   ") => {
                value.push('\n');
                value.push_str(line.trim_end());
            }
            _ => is_in_free_text = record.add_line(line),
        }
    }
    records
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn free_text_keeps_its_spaces_and_gives_no_keys() {
        let text = "JobId=7 JobName=a QOS=top\r\n   QOS=low Features=(null)\r\n   Comment=x\nNice=9 \n   \n\nJobId=8\n";
        let [first, second] = &records(text, "JobId")[..] else { panic!("there are two records") };
        let values = ["JobName", "QOS", "Features", "Comment", "Nice"].map(|key| first.get(key));
        assert_eq!(values, [Some("a QOS=top"), Some("low"), None, Some("x\nNice=9"), None]);
        assert_eq!(second.number("JobId"), Some(8));
    }
}
