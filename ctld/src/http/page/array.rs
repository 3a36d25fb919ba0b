//! An array: its tasks summed up by state, and a page of them.

use std::collections::BTreeMap;

use conf::TaskSet;
use proto::JobId;
use proto::access::Tasks;
use proto::control::Target;
use serde_json::{Value, json};

use super::records;
use crate::history::{self, Found};
use crate::http::context::Context;
use crate::http::response::Problem;

const PAGE: usize = 50;

/// Gathers the tasks as the history hands them over, and keeps the rows of one page.
pub(super) struct Array<'a> {
    /// Unset if the target can only be a single job.
    id: Option<JobId>,
    wanted_state: Option<&'a str>,
    page: usize,
    first: Option<Value>,
    states: BTreeMap<&'static str, Tasks>,
    rows: Vec<Value>,
    /// Of all pages. Tasks that wait together have one row.
    row_count: usize,
}

impl<'a> Array<'a> {
    pub fn new(context: &'a Context, target: &Target) -> Result<Self, Problem> {
        let is_one_task = target.tasks.as_deref().is_some_and(|tasks| tasks.parse::<u32>().is_ok());
        let is_single = is_one_task || target.offset.is_some() || target.sluid.is_some();
        Ok(Self {
            id: if is_single { None } else { Some(target.job) },
            wanted_state: context.parameter("state"),
            page: context.number::<usize>("page")?.unwrap_or(1).max(1),
            first: None,
            states: BTreeMap::new(),
            rows: Vec::new(),
            row_count: 0,
        })
    }

    /// False if what was found is no part of the array.
    pub fn add(&mut self, history: &history::Context, found: &Found) -> bool {
        if self.id.is_none() || found.last.array_id != self.id {
            return false;
        }
        self.first.get_or_insert_with(|| records::row(history, found.last));
        let state = found.last.state.name();
        self.states.entry(state).or_default().extend_from_slice(found.tasks.runs());
        if self.wanted_state.is_none_or(|wanted| wanted == state) {
            if self.row_count / PAGE + 1 == self.page {
                self.rows.push(records::row(history, found.last));
            }
            self.row_count += 1;
        }
        true
    }

    /// Nothing if there is no such array.
    pub fn finish(self) -> Option<Value> {
        let first = self.first?;
        let state = |(state, runs): (&str, Tasks)| {
            let tasks = TaskSet::from_runs(runs);
            json!({"state": state, "count": tasks.len(), "tasks": words::listed(&tasks)})
        };
        Some(json!({
            "id": self.id,
            "first": first,
            "states": self.states.into_iter().map(state).collect::<Value>(),
            "tasks": self.rows,
            "page": self.page,
            "pages": self.row_count.div_ceil(PAGE).max(1),
        }))
    }
}
