//! slurmrestd's routes, answered in the JSON that `--json` prints.

mod cluster;
mod description;
mod handler;
mod jobs;
pub(super) mod openapi;

use hyper::{Method, StatusCode};
use serde_json::{Value, json};

use self::handler::{Parameter, Reply};
use super::context::{Context, subject_of};
use super::response::Problem;

/// Text that is made as it is sent.
type Pieces<'a> = Box<dyn Iterator<Item = Result<String, Problem>> + 'a>;

pub(super) struct Route {
    method: Method,
    path: &'static str,
    /// As in slurmrestd's OpenAPI document, less the prefix.
    operation: &'static str,
    summary: &'static str,
    parameters: &'static [Parameter],
    /// The name of the schema of what it takes, if anything, and of what it gives.
    takes: Option<&'static str>,
    gives: &'static str,
    handle: fn(&Context) -> Result<Reply<'_>, Problem>,
}

const FLAGS: Parameter = ("flags", "ALL adds hidden partitions, and FUTURE nodes in that state");
const LISTING: &[Parameter] = &[FLAGS, ("update_time", "No effect: the answer is always whole")];

macro_rules! routes {
    ($($method:ident $plugin:literal $path:literal $operation:literal $summary:literal
       $parameters:expr, $takes:expr => $gives:literal, $handle:path;)+) => {
        &[$(Route {
            method: Method::$method,
            path: concat!("/", $plugin, "/v0.0.44/", $path),
            operation: $operation,
            summary: $summary,
            parameters: $parameters,
            takes: $takes,
            gives: $gives,
            handle: $handle,
        }),+]
    };
}

static ROUTES: &[Route] = routes! {
    GET "slurm" "ping" "get_ping" "Ping the controller" &[], None => "pings", cluster::ping;
    GET "slurm" "diag" "get_diag" "The counters that sdiag shows" &[], None => "diag", cluster::diagnostics;
    GET "slurm" "jobs" "get_jobs" "List the queue" LISTING, None => "jobs", jobs::list;
    POST "slurm" "job/submit" "post_job_submit" "Submit a batch job" &[], Some("submission") => "submitted", jobs::submit;
    GET "slurm" "job/{job_id}" "get_job" "Show a job" LISTING, None => "jobs", jobs::list;
    POST "slurm" "job/{job_id}" "post_job" "Change a job" &[], Some("job_update") => "done", jobs::update;
    DELETE "slurm" "job/{job_id}" "delete_job" "Cancel or signal a job" jobs::CANCELLING, None => "done", jobs::cancel;
    GET "slurm" "nodes" "get_nodes" "List the nodes" LISTING, None => "nodes", cluster::nodes;
    GET "slurm" "node/{node_name}" "get_node" "Show a node" LISTING, None => "nodes", cluster::nodes;
    POST "slurm" "node/{node_name}" "post_node" "Change a node" &[], Some("node_update") => "done", cluster::update_node;
    GET "slurm" "partitions" "get_partitions" "List the partitions" LISTING, None => "partitions", cluster::partitions;
    GET "slurm" "partition/{partition_name}" "get_partition" "Show a partition" LISTING, None => "partitions", cluster::partitions;
    GET "slurm" "reservations" "get_reservations" "List the reservations" LISTING, None => "reservations", cluster::reservations;
    GET "slurm" "licenses" "get_licenses" "List the licenses" &[], None => "licenses", cluster::licenses;
    GET "slurmdb" "ping" "get_ping" "Ping the controller, which keeps the history" &[], None => "pings", cluster::ping;
    GET "slurmdb" "jobs" "get_jobs" "Search the history" jobs::SEARCHING, None => "history", jobs::history;
    GET "slurmdb" "job/{job_id}" "get_job" "Show a job's history" &[], None => "history", jobs::history;
};

pub(super) fn find(method: &Method, path: &str) -> Result<(&'static Route, String), Problem> {
    let fitting = || ROUTES.iter().filter_map(|route| Some((route, subject_of(route.path, path)?)));
    fitting().find(|(route, _)| route.method == method).ok_or_else(|| match fitting().next() {
        Some(_) => Problem::new(StatusCode::METHOD_NOT_ALLOWED, "Unsupported method", format!("it takes no {method}")),
        None => Problem::missing(format!("/openapi/v3 lists the routes, all of version {}", json::VERSION)),
    })
}

impl Route {
    /// The document, or its start and the rest. A filter that is not understood is refused, never passed over.
    pub fn answer<'a>(&self, context: &'a Context) -> Result<(String, Option<Pieces<'a>>), Problem> {
        let is_known = |name: &str| self.parameters.iter().any(|(own, _)| *own == name);
        if let Some((name, _)) = context.parameters.iter().find(|(name, value)| !value.is_empty() && !is_known(name)) {
            return Err(Problem::bad(format!("the parameter {name} is not supported here")));
        }
        let Reply { body, warnings, jobs } = (self.handle)(context)?;
        let caller = &context.caller;
        let cluster = &context.snapshot.config.cluster_name;
        let origin = json::Origin { cluster, user: &caller.user, group: &caller.group, command: Vec::new() };
        let mut document = json::document(if body.is_null() { json!({}) } else { body }, &origin);
        document["warnings"] = warnings.iter().map(|text| json!({"description": text, "source": self.path})).collect();
        let Some(mut pages) = jobs else { return Ok((format!("{document}\n"), None)) };
        let end = format!("],{}\n", &document.to_string()[1..]);
        let mut separator = "";
        let mut join = move |jobs: Vec<Value>| -> String {
            jobs.into_iter().map(|job| format!("{}{job}", std::mem::replace(&mut separator, ","))).collect()
        };
        let start = format!("{{\"jobs\":[{}", join(pages.next().transpose()?.unwrap_or_default()));
        let Some(second) = pages.next() else { return Ok((start + &end, None)) };
        let later = std::iter::once(second).chain(pages).map(move |page| page.map(&mut join));
        Ok((start, Some(Box::new(later.filter(|piece| piece.as_deref() != Ok("")).chain([Ok(end)])))))
    }
}
