//! The words that the queue is searched for. A job must have them all.

use std::collections::HashSet;

use conf::hostlist;
use trestle_core::{Job, Snapshot};

const MOST_WORDS: usize = 8;

struct Word {
    /// In lower case.
    text: String,
    /// The nodes that it names, if it is a node's name or a host list.
    hosts: HashSet<String>,
}

pub(super) struct Search<'a> {
    snapshot: &'a Snapshot,
    words: Vec<Word>,
}

impl<'a> Search<'a> {
    pub fn new(snapshot: &'a Snapshot, text: &str) -> Self {
        let word = |text: &str| {
            let mut hosts = HashSet::new();
            // What is no host list is still a word, and so is one that is only half typed.
            let _ = hostlist::visit(text, |name| {
                hosts.extend(snapshot.nodes.id_of(name).map(|_| name.to_owned()));
                Ok(())
            });
            Word { text: text.to_lowercase(), hosts }
        };
        Self { snapshot, words: text.split_whitespace().take(MOST_WORDS).map(word).collect() }
    }

    pub fn matches(&self, job: &Job) -> bool {
        if self.words.is_empty() {
            return true;
        }
        let details = job.details();
        let reason = if job.is_pending() { self.snapshot.reason(job).to_string() } else { String::new() };
        let parts: [&str; 7] = [
            &job.label(),
            &details.name,
            &job.spec.owner.user,
            details.account.as_deref().unwrap_or_default(),
            &job.partition(),
            job.shown_state().name(),
            &reason,
        ];
        let text = parts.join(" ").to_lowercase();
        let nodes = || job.run().into_iter().flat_map(|run| run.placement.nodes.iter());
        self.words.iter().all(|word| {
            let is_node = |name: &str| match word.hosts.is_empty() {
                true => has_word(&name.to_lowercase(), &word.text),
                false => word.hosts.contains(name),
            };
            has_word(&text, &word.text) || nodes().any(|name| is_node(name))
        })
    }
}

/// A number counts only whole, so `n1` is not in `n10`.
fn has_word(text: &str, word: &str) -> bool {
    let is_digit = |letter: char| letter.is_ascii_digit();
    text.match_indices(word).any(|(at, _)| {
        let splits_start = word.starts_with(is_digit) && text[..at].ends_with(is_digit);
        let splits_end = word.ends_with(is_digit) && text[at + word.len()..].starts_with(is_digit);
        !splits_start && !splits_end
    })
}
