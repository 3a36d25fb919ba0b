//! slurmrestd's routes, answered in the JSON that `--json` prints.

mod admin;
mod body;
mod cluster;
mod description;
mod directory;
mod enrolment;
mod handler;
mod history;
mod jobs;
pub(super) mod openapi;
mod routes;
mod submission;

use hyper::{Method, StatusCode};
use json::{Parser, Version};
use serde_json::{Value, json};

use self::handler::Reply;
use self::routes::{ROUTES, Route};
use super::context::{Context, subject_of};
use super::response::Problem;

/// Text that is made as it is sent.
type Pieces<'a> = Box<dyn Iterator<Item = Result<String, Problem>> + 'a>;

/// Parameters of slurmrestd's that choose nothing, and so may be passed over on any route.
const WITHOUT_EFFECT: [(&[&str], &str); 6] = [
    (&["update_time"], "the answer is always whole"),
    (
        &["with_deleted", "DELETED", "Include deleted associations", "Include deleted QOS"],
        "what is deleted is not kept",
    ),
    (&["with_usage", "Include usage", "usage_start", "usage_end"], "shares and sreport give usage"),
    (&["without_defaults", "Exclude parent id/name", "with_wckeys"], "every key is always given"),
    (&["whole_hetjob", "disable_whole_hetjob"], "components are chosen as sacct chooses them"),
    (
        &["disable_truncate_usage_time", "disable_wait_for_result", "show_job_environment"],
        "the answer is as sacct --json prints it",
    ),
];

/// slurmrestd has these changes under GET, where a HEAD must not make them.
const CHANGING_GETS: [&str; 2] = ["get_reconfigure", "get_job_requeue"];

/// A route, in one of its versions.
#[derive(Clone, Copy)]
pub(super) struct Call {
    route: &'static Route,
    parser: Parser,
}

/// Also gives what stands for the placeholder in the route's path.
pub(super) fn find(method: &Method, path: &str) -> Result<(Call, String), Problem> {
    let missing = || {
        let versions = Version::ALL.map(Version::name).join(", ");
        Problem::missing(format!("/openapi/v3 lists the routes; the versions are {versions}"))
    };
    let ["", plugin, version, rest] = path.splitn(4, '/').collect::<Vec<_>>()[..] else { return Err(missing()) };
    let parser = Parser::parse(version).filter(|_| version.starts_with('v')).ok_or_else(missing)?;
    let served = || ROUTES.iter().filter(|route| route.plugin == plugin && route.since <= parser.version);
    let fitting = || served().filter_map(|route| Some((Call { route, parser }, subject_of(route.path, rest)?)));
    let takes_method = |route: &Route| {
        let is_reading = route.method == Method::GET && !CHANGING_GETS.contains(&route.operation);
        route.method == method || (is_reading && method == Method::HEAD)
    };
    fitting().find(|(call, _)| takes_method(call.route)).ok_or_else(|| match fitting().next() {
        Some(_) => Problem::new(StatusCode::METHOD_NOT_ALLOWED, "Unsupported method", format!("it takes no {method}")),
        None => missing(),
    })
}

impl Call {
    fn path(self) -> String {
        format!("/{}/{}/{}", self.route.plugin, self.parser.version.name(), self.route.path)
    }

    /// Gives warnings. A filter that is not understood is refused, never passed over.
    fn check_parameters(self, context: &Context) -> Result<Vec<String>, Problem> {
        let mut warnings = Vec::new();
        for (name, value) in &context.parameters {
            if value.is_empty() || self.route.parameters.iter().any(|(own, _)| own == name) {
                continue;
            }
            let Some((_, cause)) = WITHOUT_EFFECT.iter().find(|(names, _)| names.contains(&name.as_str())) else {
                return Err(Problem::bad(format!("the parameter {name} is not supported here")));
            };
            if !["false", "0"].contains(&value.to_lowercase().as_str()) {
                warnings.push(format!("the parameter {name} has no effect: {cause}"));
            }
        }
        Ok(warnings)
    }

    /// The document, or its start and the rest.
    pub fn answer(self, context: &Context) -> Result<(String, Option<Pieces<'_>>), Problem> {
        let unused = self.check_parameters(context)?;
        let Reply { body, warnings, jobs } = (self.route.handle)(context)?;
        let origin = json::Origin {
            cluster: &context.snapshot.config.cluster_name,
            user: &context.caller.user,
            group: &context.caller.group,
            command: Vec::new(),
            parser: self.parser,
            now: context.now,
        };
        let mut document = json::document(if body.is_null() { json!({}) } else { body }, &origin);
        let source = self.path();
        let warning = |text: &String| json!({"description": text, "source": source});
        document["warnings"] = unused.iter().chain(&warnings).map(warning).collect();
        let Some(mut pages) = jobs else { return Ok((format!("{document}\n"), None)) };
        let end = format!("],{}\n", &document.to_string()[1..]);
        let mut separator = "";
        let mut join = move |jobs: Vec<Value>| -> String {
            let mut page = Value::from_iter([("jobs", jobs)]);
            self.parser.adapt(&mut page);
            let jobs = page["jobs"].as_array().into_iter().flatten();
            jobs.map(|job| format!("{}{job}", std::mem::replace(&mut separator, ","))).collect()
        };
        let start = format!("{{\"jobs\":[{}", join(pages.next().transpose()?.unwrap_or_default()));
        let Some(second) = pages.next() else { return Ok((start + &end, None)) };
        let later = std::iter::once(second).chain(pages).map(move |page| page.map(&mut join));
        Ok((start, Some(Box::new(later.filter(|piece| piece.as_deref() != Ok("")).chain([Ok(end)])))))
    }
}
