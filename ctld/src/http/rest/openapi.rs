//! The OpenAPI document. It is made from the routes, the tables of fields and the JSON builders, so it cannot drift.

use std::sync::LazyLock;

use job::RestForm;
use json::history::TresIds;
use json::merged;
use proto::accounting::{JobRecord, Row, StepRecord};
use proto::query::{Diagnostics, JobInfo, JobList, NodeInfo, NodeList};
use serde_json::{Map, Value, json};

use super::description::{COMBINED, Field, JOB, NODE};
use super::{ROUTES, Route};

pub(in crate::http) const PATHS: [&str; 3] = ["/openapi/v3", "/openapi.json", "/openapi"];

pub(in crate::http) static DOCUMENT: LazyLock<String> = LazyLock::new(|| {
    let mut paths = json!({});
    for route in ROUTES {
        paths[route.path][route.method.as_str().to_lowercase()] = operation(route);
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
            "schemas": merged(requests(), responses()),
        },
    });
    format!("{document}\n")
});

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn operation(route: &Route) -> Value {
    let content = |name: &str| json!({"application/json": {"schema": reference(name)}});
    let plugin = route.path.split('/').nth(1).unwrap_or_default();
    let subject = route.path.split_once('{').map(|(_, name)| {
        json!({"name": name.trim_end_matches('}'), "in": "path", "required": true, "schema": {"type": "string"}})
    });
    let parameters = route.parameters.iter().map(|(name, description)| {
        json!({"name": name, "in": "query", "description": description, "schema": {"type": "string"}})
    });
    let mut operation = json!({
        "tags": [plugin],
        "summary": route.summary,
        "operationId": format!("{plugin}_{}_{}", json::VERSION.replace('.', ""), route.operation),
        "parameters": subject.into_iter().chain(parameters).collect::<Value>(),
        "responses": {
            "200": {"description": "Done", "content": content(route.gives)},
            "default": {"description": "Refused", "content": content("refusal")},
        },
    });
    if let Some(name) = route.takes {
        operation["requestBody"] = json!({"required": true, "content": content(name)});
    }
    operation
}

fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

fn requests() -> Value {
    let schema = |form: RestForm| match form {
        RestForm::Text | RestForm::Gres | RestForm::Gpu => json!({"type": "string"}),
        RestForm::List => json!({"type": "array", "items": {"type": "string"}}),
        RestForm::Flag => json!({"type": "boolean"}),
        RestForm::Number | RestForm::Minutes | RestForm::Time => {
            json!({"oneOf": [{"type": "integer"}, reference("number")]})
        }
    };
    let fields = |fields: &[Field], lead: &str, pick: fn(&Field) -> Option<&'static str>| -> Value {
        let described = |field: &Field| {
            let description = format!("As {lead}{}", pick(field)?);
            Some((field.name, merged(schema(field.form), json!({"description": description}))))
        };
        fields.iter().filter_map(described).collect()
    };
    let combined = COMBINED.iter().map(|(name, form)| (*name, schema(*form))).collect();
    let changes = merged(fields(&JOB, "scontrol update ", |field| field.key), json!({"hold": schema(RestForm::Flag)}));
    json!({
        "number": shape(&json::number(Some(0))),
        "job_description": object(merged(fields(&JOB, "sbatch --", |field| field.flag), combined)),
        "submission": object(json!({"job": reference("job_description"), "script": schema(RestForm::Text)})),
        "job_update": object(changes),
        "node_update": object(fields(NODE, "scontrol update ", |field| field.key)),
    })
}

fn responses() -> Value {
    let job = JobInfo { detail: Some(Box::default()), ..JobInfo::default() };
    let record = JobRecord { steps: vec![StepRecord::default()], ..JobRecord::default() };
    let ping = json::Ping { host: String::new(), role: String::new(), is_up: true, micros: 0 };
    let examples = [
        ("pings", json::pings(&[ping])),
        ("diag", json::diagnostics(&Diagnostics::default())),
        ("jobs", json::jobs(&JobList { jobs: vec![job], ..JobList::default() })),
        ("nodes", json::nodes(&NodeList { nodes: vec![NodeInfo::default()], ..NodeList::default() })),
        ("partitions", json::partitions(&[Default::default()], "")),
        ("reservations", json::reservations(&[Default::default()])),
        ("licenses", json::licenses(&[Default::default()])),
        (
            "history",
            json!({"jobs": [json::history::job(Row { job: &record, step: None, cluster: "", now: 0 }, &TresIds::default())]}),
        ),
        ("submitted", json!({"job_id": 0, "step_id": "", "job_submit_user_msg": ""})),
        ("done", json!({})),
    ];
    let remarks = json!({
        "errors": [{"description": "", "error_number": 0, "error": "", "source": ""}],
        "warnings": [{"description": "", "source": ""}],
    });
    let origin = json::Origin { cluster: "", user: "", group: "", command: Vec::new() };
    let whole =
        |(name, body): (&'static str, Value)| (name, shape(&merged(json::document(body, &origin), remarks.clone())));
    examples.into_iter().map(whole).chain([("refusal", shape(&remarks))]).collect()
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
        Value::Object(parts) => {
            object(parts.iter().map(|(key, part)| (key.clone(), shape(part))).collect::<Map<_, _>>().into())
        }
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
