//! The fields of a request's body: which are honoured, which draw a warning, and their values as one would type them.

use job::RestForm::{self, Flag, Gpu, Gres, List, Minutes, Number, Text, Time};
use json::history::TresIds;
use serde_json::{Map, Value};

use crate::http::response::Problem;

pub(super) type Object = Map<String, Value>;

/// Fields, with spaces between them, and what is said of them. A nested field's name is its path, with dots.
pub(super) type Remark = (&'static str, &'static str);

/// The fields that slurmrestd takes and that are not honoured here.
pub(super) struct Others {
    pub no_effect: &'static [Remark],
    /// Passing over these would leave out a limit or an isolation, or the very thing that is asked for.
    pub refused: &'static [Remark],
}

impl Others {
    pub const NONE: Self = Self { no_effect: &[], refused: &[] };
}

/// Slurm's number for one that is not set, which its clients may send back.
const NO_VALUE: u64 = u32::MAX as u64 - 1;

struct Sorter<'a, 'b> {
    names: &'b [&'static str],
    others: &'b Others,
    warnings: &'b mut Vec<String>,
    found: Vec<(usize, &'a Value)>,
}

/// Each field among `names` that is given, with its place there. `present` is the thing as a GET shows it, or null:
/// what agrees with that asks for no change, so a client may send back what it has read.
pub(super) fn given<'a>(
    object: &'a Object,
    names: &[&'static str],
    others: &Others,
    present: &Value,
    warnings: &mut Vec<String>,
) -> Result<Vec<(usize, &'a Value)>, Problem> {
    let mut sorter = Sorter { names, others, warnings, found: Vec::new() };
    sorter.sort(object, "", present)?;
    Ok(sorter.found)
}

impl<'a> Sorter<'a, '_> {
    fn sort(&mut self, object: &'a Object, prefix: &str, present: &Value) -> Result<(), Problem> {
        for (key, value) in object {
            if value.is_null() || present[key] == *value {
                continue;
            }
            let name = format!("{prefix}{key}");
            if let Some(place) = self.names.iter().position(|own| *own == name) {
                self.found.push((place, value));
            } else if let Some(cause) = remark(self.others.no_effect, &name) {
                let warning = format!("the field {name} has no effect: {cause}");
                if !is_blank(value) && !self.warnings.contains(&warning) {
                    self.warnings.push(warning);
                }
            } else if let Some(cause) = remark(self.others.refused, &name) {
                if !is_blank(value) {
                    return Err(Problem::bad(format!("the field {name} is not supported: {cause}")));
                }
            } else if let Some(inner) = value.as_object().filter(|_| self.has_fields_under(&name)) {
                self.sort(inner, &format!("{name}."), &present[key])?;
            } else if value != "" && !value.as_array().is_some_and(Vec::is_empty) {
                return Err(self.unknown(&name));
            }
        }
        Ok(())
    }

    fn has_fields_under(&self, name: &str) -> bool {
        let others = self.others.no_effect.iter().chain(self.others.refused).flat_map(|(names, _)| names.split(' '));
        let mut all = self.names.iter().copied().chain(others);
        all.any(|own| own.strip_prefix(name).is_some_and(|rest| rest.starts_with('.')))
    }

    fn unknown(&self, name: &str) -> Problem {
        let near = conf::nearest(name, self.names.iter().copied(), (name.len() / 3).clamp(1, 3));
        let advice = near.map_or("/openapi/v3 lists those that are".to_owned(), |near| format!("did you mean {near}?"));
        Problem::bad(format!("the field {name} is not supported here; {advice}"))
    }
}

fn remark(remarks: &[Remark], name: &str) -> Option<&'static str> {
    remarks.iter().find(|(names, _)| names.split(' ').any(|own| own == name)).map(|(_, cause)| *cause)
}

/// Whether it is what a client sends for a field that it has not filled in.
pub(super) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(is_on) => !is_on,
        Value::Number(number) => number.as_f64() == Some(0.0) || number.as_u64() == Some(NO_VALUE),
        Value::String(text) => ["", "NONE", "NOT_SET"].contains(&text.as_str()),
        Value::Array(items) => items.iter().all(is_blank),
        Value::Object(parts) => parts.iter().all(|(key, part)| key == "set" || is_blank(part)),
    }
}

/// The value as one would type it, or nothing if it is not set.
pub(super) fn read(name: &str, form: RestForm, value: &Value) -> Result<Option<String>, Problem> {
    let wrong = |expected: &str| Problem::bad(format!("{name} must be {expected}"));
    let text = match (form, value) {
        (_, Value::Null) => return Ok(None),
        (Minutes, _) if value["infinite"] == true || value == "Infinity" => "UNLIMITED".to_owned(),
        _ if value["infinite"] == true => return Err(wrong("finite")),
        (Number | Minutes | Time, Value::Object(parts)) => match parts.get("number") {
            _ if parts.get("set") == Some(&Value::Bool(false)) => return Ok(None),
            Some(number @ Value::Number(_)) => return read(name, form, number),
            _ => return Err(wrong("a number")),
        },
        (Time, Value::Number(_)) if is_blank(value) => return Ok(None),
        (Time, Value::Number(seconds)) => format!("@{seconds}"),
        (Flag, Value::Bool(flag)) => (if *flag { "1" } else { "0" }).to_owned(),
        (Flag, _) => return Err(wrong("true or false")),
        (Text | Number | Minutes, Value::Number(number)) => number.to_string(),
        (List, Value::Array(_)) => texts(name, Some(value.clone()))?.join(","),
        (Gres, Value::String(list)) => gres_items(list).collect::<Vec<_>>().join(","),
        (Gpu, Value::String(list)) => {
            let counts: Option<Vec<_>> =
                gres_items(list).map(|item| Some(item.strip_prefix("gpu:")?.to_owned())).collect();
            counts.ok_or_else(|| wrong("like gres/gpu:2"))?.join(",")
        }
        (_, Value::String(text)) => text.clone(),
        (Number | Minutes | Time, _) => return Err(wrong("a number")),
        _ => return Err(wrong("text")),
    };
    if text.contains('\0') { Err(wrong("free of NUL characters")) } else { Ok(Some(text)) }
}

fn gres_items(list: &str) -> impl Iterator<Item = String> {
    let items = list.split(',').filter(|item| !item.is_empty());
    items.map(|item| item.trim_start_matches("gres/").trim_start_matches("gres:").replace('=', ":"))
}

/// Takes a field out of the object. An empty one is not set.
pub(super) fn take(object: &mut Object, name: &str, form: RestForm) -> Result<Option<String>, Problem> {
    Ok(read(name, form, &object.remove(name).unwrap_or_default())?.filter(|text| !text.is_empty()))
}

pub(super) fn take_flag(object: &mut Object, name: &str) -> Result<Option<bool>, Problem> {
    Ok(take(object, name, Flag)?.map(|text| text == "1"))
}

/// The words of a list of flags, in upper case.
pub(super) fn take_words(object: &mut Object, name: &str) -> Result<Vec<String>, Problem> {
    let list = take(object, name, List)?.unwrap_or_default();
    Ok(list.split_terminator(',').map(str::to_uppercase).collect())
}

/// A name that must stand for one thing, and so cannot be a list.
pub(super) fn take_name(object: &mut Object, field: &str) -> Result<Option<String>, Problem> {
    take(object, field, Text)?.map(one_name).transpose()
}

pub(super) fn one_name(name: String) -> Result<String, Problem> {
    if name.contains(',') { Err(Problem::bad(format!("{name} is not one name"))) } else { Ok(name) }
}

/// Takes a list of objects, or a single one.
pub(super) fn take_objects(object: &mut Object, name: &str) -> Result<Vec<Object>, Problem> {
    let items = match object.remove(name) {
        None | Some(Value::Null) => Vec::new(),
        Some(Value::Array(items)) => items,
        Some(item) => vec![item],
    };
    serde_json::from_value(items.into()).map_err(|_| Problem::bad(format!("{name} must hold objects")))
}

/// Refuses whatever is left, but for what every answer has and a client may send back.
pub(super) fn expect_no_more(mut object: Object) -> Result<(), Problem> {
    object.retain(|name, _| !["meta", "errors", "warnings", "last_update"].contains(&name.as_str()));
    given(&object, &[], &Others::NONE, &Value::Null, &mut Vec::new()).map(drop)
}

pub(super) fn texts(name: &str, value: Option<Value>) -> Result<Vec<String>, Problem> {
    let texts = serde_json::from_value::<Option<Vec<String>>>(value.unwrap_or_default()).map(Option::unwrap_or_default);
    let texts = texts.ok().filter(|texts| texts.iter().all(|text| !text.contains('\0')));
    texts.ok_or_else(|| Problem::bad(format!("{name} must be an array of text, without NUL characters")))
}

/// `cpu=4,gres/gpu=2`, from a list in which each TRES has a count, and a type and name or else an id.
pub(super) fn tres(name: &str, value: &Value, ids: &TresIds) -> Result<String, Problem> {
    let item = |item: &Value| {
        let full_name = match (item["type"].as_str().unwrap_or_default(), item["name"].as_str().unwrap_or_default()) {
            ("", _) => ids.name_of(item["id"].as_u64()?)?.to_owned(),
            (kind, "") => kind.to_owned(),
            (kind, name) => format!("{kind}/{name}"),
        };
        Some(format!("{full_name}={}", item["count"].as_number()?))
    };
    let items: Option<Vec<String>> = value.as_array().and_then(|items| items.iter().map(item).collect());
    let example = r#"[{"type": "gres", "name": "gpu", "count": 2}]"#;
    Ok(items.ok_or_else(|| Problem::bad(format!("{name} must be like {example}")))?.join(","))
}
