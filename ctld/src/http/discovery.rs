//! Where services can be reached, for load balancers and for Prometheus.

use proto::service::{self, ServiceInfo, ServiceQuery};

use super::context::{ANONYMOUS, Context};
use super::response::Problem;
use crate::view;

/// `/services`.
pub(super) fn list(context: &Context) -> Result<String, Problem> {
    Ok(json::services(&matching(context, context.parameter("name"))?).to_string())
}

/// `/services/NAME`. Anyone can take any name, so a caller without a token must say whose service is meant.
pub(super) fn one(context: &Context) -> Result<String, Problem> {
    let name = &context.subject;
    let found = if context.parameter("user").is_some() {
        matching(context, Some(name))?
    } else if context.caller.uid == ANONYMOUS {
        return Err(Problem::bad("names belong to their user; add ?user=NAME, or send a token"));
    } else {
        let own = ServiceQuery { uid: Some(context.caller.uid), name: Some(name.clone()) };
        view::services(&context.view(), &own).unwrap_or_default()
    };
    let found = found.first().ok_or_else(|| Problem::missing(service::unknown(name).notes.join("; ")))?;
    Ok(json::service(found).to_string())
}

/// `/discovery`.
pub(super) fn targets(context: &Context) -> Result<String, Problem> {
    Ok(json::service_targets(&matching(context, context.parameter("name"))?).to_string())
}

fn matching(context: &Context, name: Option<&str>) -> Result<Vec<ServiceInfo>, Problem> {
    let mut found = view::services(&context.view(), &ServiceQuery { uid: None, name: name.map(str::to_owned) })?;
    found.retain(|service| context.parameter("user").is_none_or(|user| user == service.user));
    Ok(found)
}
