//! The OpenAPI document. It is made from the routes, the tables of fields and the JSON builders, so it cannot drift.

use std::sync::LazyLock;

use job::RestForm;
use json::history::{self, Form, Setting, TresIds};
use json::{Version, merged};
use proto::accounting::{Entity, JobRecord, Row, ShareRow, StepRecord};
use proto::control::Outcome;
use proto::query::{ConfigInfo, Diagnostics, JobDetail, JobInfo, JobList, JobShare, NodeInfo, NodeList};
use serde_json::{Map, Value, json};

use super::description::{COMBINED, Field, JOB};
use super::routes::{ROUTES, Route};
use super::{Call, admin, directory, enrolment, jobs};

pub(in crate::http) const PATHS: [&str; 3] = ["/openapi/v3", "/openapi.json", "/openapi"];

pub(in crate::http) static DOCUMENT: LazyLock<String> = LazyLock::new(|| {
    let mut paths = json!({});
    let mut schemas = merged(job_requests(), merged(cluster_requests(), directory_requests()));
    for version in Version::ALL {
        for route in ROUTES.iter().filter(|route| route.since <= version) {
            let path = Call { route, parser: version.into() }.path();
            paths[path][route.method.as_str().to_lowercase()] = operation(route, version);
        }
        schemas = merged(schemas, responses(version));
    }
    let document = json!({
        "openapi": "3.0.3",
        "info": {"title": "Trestle REST API", "version": env!("CARGO_PKG_VERSION")},
        "servers": [{"url": "/"}],
        "security": [{"token": []}, {"bearerAuth": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {
                "token": {"type": "apiKey", "in": "header", "name": "X-SLURM-USER-TOKEN"},
                "bearerAuth": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"},
            },
            "schemas": schemas,
        },
    });
    format!("{document}\n")
});

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn operation(route: &Route, version: Version) -> Value {
    let content = |name: &str| json!({"application/json": {"schema": reference(name)}});
    let plugin = route.plugin;
    let version = version.name();
    let subject = route.path.split_once('{').map(|(_, name)| {
        json!({"name": name.split('}').next(), "in": "path", "required": true, "schema": {"type": "string"}})
    });
    let parameters = route.parameters.iter().map(|(name, description)| {
        json!({"name": name, "in": "query", "description": description, "schema": {"type": "string"}})
    });
    let mut operation = json!({
        "tags": [plugin],
        "summary": route.summary,
        "operationId": format!("{plugin}_{}_{}", version.replace('.', ""), route.operation),
        "parameters": subject.into_iter().chain(parameters).collect::<Value>(),
        "responses": {
            "200": {"description": "Done", "content": content(&format!("{version}_{}", route.gives))},
            "default": {"description": "Refused", "content": content("refusal")},
        },
    });
    if !route.takes.is_empty() {
        operation["requestBody"] = json!({"required": true, "content": content(route.takes)});
    }
    operation
}

fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

fn array(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

fn schema(form: RestForm) -> Value {
    match form {
        RestForm::Text | RestForm::Gres | RestForm::Gpu => json!({"type": "string"}),
        RestForm::List => array(schema(RestForm::Text)),
        RestForm::Flag => json!({"type": "boolean"}),
        RestForm::Number | RestForm::Minutes | RestForm::Time => {
            json!({"oneOf": [{"type": "integer"}, reference("number")]})
        }
    }
}

fn described(schema: Value, lead: &str, spelling: &str) -> Value {
    merged(schema, json!({"description": format!("As {lead}{spelling}")}))
}

/// An object, from the schemas of its fields by their paths.
fn nested<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let mut whole = json!({});
    for (path, schema) in fields {
        let mut holder = &mut whole;
        for part in path.split('.') {
            holder["type"] = "object".into();
            holder = &mut holder["properties"][part];
        }
        *holder = schema;
    }
    whole
}

fn tres_list() -> Value {
    shape(&json!([{"type": "", "name": "", "id": 0, "count": 0}]))
}

fn job_requests() -> Value {
    let fields = |lead: &str, pick: fn(&Field) -> Option<&'static str>| -> Value {
        JOB.iter().filter_map(|field| Some((field.name, described(schema(field.form), lead, pick(field)?)))).collect()
    };
    let (text, list) = (schema(RestForm::Text), schema(RestForm::List));
    let mut combined: Value = COMBINED.iter().map(|(name, form)| (*name, schema(*form))).collect();
    let limits = conf::RESOURCE_LIMITS.map(|name| (name.to_lowercase(), schema(RestForm::Minutes)));
    combined["rlimits"] = object(limits.into_iter().collect());
    let choices = jobs::CHOICES.into_iter().map(|name| (name, text.clone())).collect();
    let job = reference("job_description");
    json!({
        "number": shape(&json::number(Some(0))),
        "refusal": shape(&remarks()),
        "job_description": object(merged(fields("sbatch --", |field| field.flag), combined)),
        "submission": object(json!({"job": job, "jobs": array(job.clone()), "script": text})),
        "job_update": object(merged(fields("scontrol update ", |field| field.key), json!({"hold": schema(RestForm::Flag)}))),
        "job_choice": object(merged(choices, json!({"jobs": list, "job_state": list, "nodes": list, "signal": text, "flags": list}))),
        "amendment": nested(super::history::AMENDMENT.map(|(name, form)| (name, schema(form)))),
        "amendments": object(json!({"job_id_list": list, "job_rec": reference("amendment")})),
        "requeue": object(json!({"jobs": list, "flags": list})),
    })
}

fn cluster_requests() -> Value {
    let fields = |fields: &[admin::Field], more: Vec<(&'static str, Value)>| {
        let own = fields.iter().map(|&(name, form, key)| (name, described(schema(form), "scontrol's ", key)));
        nested(more.into_iter().chain(own))
    };
    let name = ("name", schema(RestForm::Text));
    let flags = ("flags", schema(RestForm::List));
    let purge = ("purge_completed.time", schema(RestForm::Number));
    json!({
        "node_update": fields(admin::NODE, vec![("name", schema(RestForm::List))]),
        "new_node": object(json!({"node_conf": schema(RestForm::Text)})),
        "reservation_update": fields(admin::RESERVATION, vec![name.clone(), flags.clone(), purge, ("tres", tres_list())]),
        "reservation_updates": object(json!({"reservations": array(reference("reservation_update"))})),
        "partition_updates": object(json!({"partitions": array(fields(admin::PARTITION, vec![name, flags]))})),
    })
}

fn directory_requests() -> Value {
    let of_form = |form: Form| match form {
        Form::Text => schema(RestForm::Text),
        Form::Names | Form::Flags | Form::Modes => schema(RestForm::List),
        Form::Count | Form::Minutes | Form::SecondsOrInfinite => schema(RestForm::Number),
        Form::Seconds | Form::Shares => shape(&json!(0)),
        Form::Factor => json!({"oneOf": [{"type": "number"}, shape(&json::number(Some(0.5)))]}),
        Form::Tres => tres_list(),
    };
    // `example` has the fields that are not in the table.
    let fields = |table: &[Setting], example: Value| {
        let more = example.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), shape(value)));
        nested(more.chain(table.iter().map(|&(path, key, form)| (path, described(of_form(form), "sacctmgr's ", key)))))
    };
    let list = |key: &str, table: &[Setting], example: Value| object(json!({key: array(fields(table, example))}));
    let place = json!({"account": "", "cluster": "", "partition": "", "user": ""});
    let holder = json!({"name": "", "associations": [place], "coordinators": [{"name": ""}]});
    let condition = fields(enrolment::NEW_ASSOCIATIONS, Value::Null);
    json!({
        "account_updates": list("accounts", enrolment::ACCOUNT, holder.clone()),
        "user_updates": list("users", enrolment::USER, merged(holder, json!({"old_name": "", "wckeys": [{"name": ""}]}))),
        "association_updates":
            list("associations", history::ASSOCIATION, merged(place, json!({"parent_account": "", "is_default": true}))),
        "wckeys": list("wckeys", &[], json!({"name": "", "user": "", "cluster": ""})),
        "qos_updates": list("qos", history::QOS, json!({"name": ""})),
        "new_accounts": object(json!({"association_condition": condition, "account": fields(enrolment::ACCOUNT, Value::Null)})),
        "new_users": object(json!({"association_condition": condition, "user": fields(enrolment::NEW_USER, Value::Null)})),
    })
}

fn remarks() -> Value {
    json!({
        "errors": [{"description": "", "error_number": 0, "error": "", "source": ""}],
        "warnings": [{"description": "", "source": ""}],
    })
}

fn responses(version: Version) -> Value {
    let origin = json::Origin { cluster: "", user: "", group: "", command: Vec::new(), parser: version.into(), now: 0 };
    let whole = |(name, body): (&str, Value)| {
        (format!("{}_{name}", version.name()), shape(&merged(json::document(body, &origin), remarks())))
    };
    examples().into_iter().map(whole).collect()
}

/// A body of each kind, with an item in each list that has objects.
fn examples() -> Vec<(&'static str, Value)> {
    let share = JobShare { sockets: 1, cores_per_socket: 1, ..JobShare::default() };
    let detail = JobDetail { shares: vec![share], priorities: vec![Default::default()], ..JobDetail::default() };
    let jobs = vec![JobInfo { detail: Some(Box::new(detail)), ..JobInfo::default() }];
    let record = JobRecord { steps: vec![StepRecord::default()], ..JobRecord::default() };
    let ids = TresIds::default();
    let requests = vec![proto::query::RequestCount::default()];
    let counters =
        Diagnostics { requests_by_type: requests.clone(), requests_by_user: requests, ..Diagnostics::default() };
    let ping = json::Ping { host: String::new(), role: String::new(), is_up: true, micros: 0 };
    let holder = ["ID", "AllCoordinators", "WCKeys", "WCKeyIDs"].map(|key| directory::word(key, "1")).to_vec();
    let listing = |entity| history::listing(entity, std::slice::from_ref(&holder), &ids);
    let everything = directory::EVERYTHING.map(listing).into_iter();
    vec![
        ("pings", json::pings(&[ping])),
        ("diag", json::diagnostics(&counters)),
        ("conf", json::config(&ConfigInfo::default())),
        ("job_states", json::job_states(&jobs)),
        ("jobs", json::jobs(&JobList { jobs, ..JobList::default() })),
        ("nodes", json::nodes(&NodeList { nodes: vec![NodeInfo::default()], ..NodeList::default() })),
        ("partitions", json::partitions(&[Default::default()], "")),
        ("reservations", json::reservations(&[Default::default()])),
        ("reserved", json!({"reservations": [admin::reservation_description(&Default::default())]})),
        ("licenses", json::licenses(&[Default::default()])),
        ("shares", history::shares([&ShareRow::default()], "")),
        ("history", json!({"jobs": [history::job(Row { job: &record, step: None, cluster: "", now: 0 }, &ids)]})),
        ("submitted", json!({"job_id": 0, "step_id": "", "job_submit_user_msg": ""})),
        ("updated", json!({"results": []})),
        ("signalled", json!({"status": [jobs::signal_status(&Outcome::default())]})),
        ("requeued", json!({"status": []})),
        ("accounts", listing(Entity::Account)),
        ("users", listing(Entity::User)),
        ("associations", listing(Entity::Association)),
        ("qos", listing(Entity::Qos)),
        ("tres", listing(Entity::Tres)),
        ("clusters", listing(Entity::Cluster)),
        (
            "directory",
            everything.fold(json!({"tres": listing(Entity::Tres)["TRES"], "wckeys": history::wckeys(&holder)}), merged),
        ),
        ("wckeys", json!({"wckeys": history::wckeys(&holder)})),
        ("deleted_wckeys", json!({"deleted_wckeys": [""]})),
        ("amended", json!({"results": [""]})),
        ("added_accounts", json!({"added_accounts": ""})),
        ("added_users", json!({"added_users": ""})),
        ("removed_accounts", json!({"removed_accounts": [""]})),
        ("removed_users", json!({"removed_users": [""]})),
        ("removed_associations", json!({"removed_associations": [""]})),
        ("removed_qos", json!({"removed_qos": [""]})),
        ("done", json!({})),
    ]
}

/// The keys under which a number may have a fraction, which an example that is not set does not show.
const FRACTIONS: [&str; 5] = ["billable_tres", "factor", "level", "usage_factor", "usage_threshold"];

fn shape_of_field(key: &str, example: &Value) -> Value {
    match key {
        // A job that has not started has none.
        "job_resources" => merged(shape(example), json!({"nullable": true})),
        _ if FRACTIONS.contains(&key) => shape(&json::number(Some(0.5))),
        _ => shape(example),
    }
}

/// The schema of values like this one. What the example leaves empty may be anything.
fn shape(example: &Value) -> Value {
    match example {
        Value::Null => json!({"nullable": true}),
        Value::Bool(_) => json!({"type": "boolean"}),
        Value::Number(number) if number.is_f64() => json!({"type": "number"}),
        Value::Number(_) => json!({"type": "integer", "format": "int64"}),
        Value::String(_) => json!({"type": "string"}),
        Value::Array(items) => json!({"type": "array", "items": items.first().map_or(json!({}), shape)}),
        Value::Object(parts) => object(
            parts.iter().map(|(key, part)| (key.clone(), shape_of_field(key, part))).collect::<Map<_, _>>().into(),
        ),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_reference_has_its_schema() {
        let document: serde_json::Value = serde_json::from_str(&super::DOCUMENT).unwrap();
        let names: Vec<_> = super::DOCUMENT.split("\"#/components/schemas/").skip(1).collect();
        assert!(names.len() > super::ROUTES.len());
        for name in names.iter().filter_map(|rest| rest.split('"').next()) {
            assert!(document["components"]["schemas"][name].is_object(), "{name}");
        }
    }
}
