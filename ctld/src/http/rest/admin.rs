//! The routes that change nodes, reservations and partitions, as scontrol does.

use conf::units::format_seconds;
use job::RestForm::{self, List, Minutes, Number, Text, Time};
use proto::control::{self, Entity, Settings, Verb};
use proto::query::ReservationInfo;
use serde_json::{Value, json};

use super::body::{self, Object, Others};
use super::directory::tres_ids;
use super::handler::{Reply, listed, object};
use crate::http::context::Context;
use crate::http::response::Problem;
use crate::view::{self, View};

/// A field's name and form, and scontrol's key for it.
pub(super) type Field = (&'static str, RestForm, &'static str);

pub(super) const NODE: &[Field] = &[
    ("state", List, "State"),
    ("reason", Text, "Reason"),
    ("resume_after", Number, "ResumeAfter"),
    ("comment", Text, "Comment"),
    ("extra", Text, "Extra"),
    ("features", List, "AvailableFeatures"),
    ("features_act", List, "ActiveFeatures"),
    ("weight", Number, "Weight"),
    ("gres", Text, "Gres"),
    ("address", List, "NodeAddr"),
    ("hostname", List, "NodeHostname"),
];

const OTHERS_OF_A_NODE: Others = Others {
    no_effect: &[
        ("reason_uid", "a reason is always its caller's"),
        ("topology_str", "only topology.yaml and topology.conf say where a node is"),
        ("cpu_bind", "a node's CpuBind comes from slurm.conf"),
    ],
    refused: &[],
};

pub(super) const RESERVATION: &[Field] = &[
    ("accounts", List, "Accounts"),
    ("allowed_partitions", List, "AllowedPartitions"),
    ("comment", Text, "Comment"),
    ("core_count", Number, "CoreCnt"),
    ("duration", Minutes, "Duration"),
    ("end_time", Time, "EndTime"),
    ("features", Text, "Features"),
    ("groups", List, "Groups"),
    ("licenses", List, "Licenses"),
    ("node_count", Number, "NodeCnt"),
    ("node_list", List, "Nodes"),
    ("partition", Text, "PartitionName"),
    ("qos", List, "QOS"),
    ("start_time", Time, "StartTime"),
    ("users", List, "Users"),
];

const OTHERS_OF_A_RESERVATION: Others = Others {
    no_effect: &[("max_start_delay", "no job may delay a reservation")],
    refused: &[("burst_buffer", "there are no burst buffers")],
};

/// `Minutes` is the form of any number that may be infinite.
pub(super) const PARTITION: &[Field] = &[
    ("accounts.allowed", Text, "AllowAccounts"),
    ("accounts.deny", Text, "DenyAccounts"),
    ("alternate", Text, "Alternate"),
    ("defaults.job", Text, "JobDefaults"),
    ("defaults.partition_memory_per_cpu", Number, "DefMemPerCPU"),
    ("defaults.partition_memory_per_node", Number, "DefMemPerNode"),
    ("defaults.time", Minutes, "DefaultTime"),
    ("grace_time", Number, "GraceTime"),
    ("groups.allowed", Text, "AllowGroups"),
    ("maximums.cpus_per_node", Minutes, "MaxCPUsPerNode"),
    ("maximums.cpus_per_socket", Minutes, "MaxCPUsPerSocket"),
    ("maximums.nodes", Minutes, "MaxNodes"),
    ("maximums.over_time_limit", Minutes, "OverTimeLimit"),
    ("maximums.partition_memory_per_cpu", Number, "MaxMemPerCPU"),
    ("maximums.partition_memory_per_node", Number, "MaxMemPerNode"),
    ("maximums.time", Minutes, "MaxTime"),
    ("minimums.nodes", Number, "MinNodes"),
    ("nodes.allowed_allocation", Text, "AllocNodes"),
    ("nodes.configured", Text, "Nodes"),
    ("partition.exclusive", Text, "Exclusive"),
    ("partition.oversubscribe", Text, "OverSubscribe"),
    ("partition.state", List, "State"),
    ("preempt_mode", List, "PreemptMode"),
    ("priority.job_factor", Number, "PriorityJobFactor"),
    ("priority.tier", Number, "PriorityTier"),
    ("qos.allowed", Text, "AllowQos"),
    ("qos.assigned", Text, "QOS"),
    ("qos.deny", Text, "DenyQos"),
    ("select_type", List, "SelectTypeParameters"),
    ("suspend_time", Minutes, "SuspendTime"),
    ("timeouts.resume", Number, "ResumeTimeout"),
    ("timeouts.suspend", Number, "SuspendTimeout"),
    ("topology", Text, "Topology"),
    ("tres.billing_weights", Text, "TRESBillingWeights"),
];

const OTHERS_OF_A_PARTITION: Others = Others {
    no_effect: &[
        ("cluster cpus.total nodes.total node_sets tres.configured", "it follows from the partition's nodes"),
        ("cpus.task_binding", "set CpuBind with scontrol, or in slurm.conf"),
    ],
    refused: &[
        ("defaults.memory_per_cpu maximums.memory_per_cpu", "give partition_memory_per_cpu or its like for a node"),
        ("maximums.shares maximums.oversubscribe", "give partition.oversubscribe, such as FORCE:4"),
    ],
};

/// A flag, which `_CLEAR` after it turns off, and scontrol's key.
const PARTITION_FLAGS: [(&str, &str); 7] = [
    ("DEFAULT", "Default"),
    ("HIDDEN", "Hidden"),
    ("NO_ROOT", "DisableRootJobs"),
    ("ROOT_ONLY", "RootOnly"),
    ("REQ_RESV", "ReqResv"),
    ("LLN", "LLN"),
    ("PDOI", "PowerDownOnIdle"),
];

fn setting(key: &str, value: impl Into<String>) -> (String, String) {
    (key.to_owned(), value.into())
}

fn settings(
    object: &Object,
    fields: &[Field],
    others: &Others,
    present: &Value,
    warnings: &mut Vec<String>,
) -> Result<Settings, Problem> {
    let names: Vec<&str> = fields.iter().map(|field| field.0).collect();
    let mut settings = Vec::new();
    for (place, value) in body::given(object, &names, others, present, warnings)? {
        let (name, form, key) = fields[place];
        settings.extend(body::read(name, form, value)?.map(|text| setting(key, text)));
    }
    Ok(settings)
}

/// The controller's lines: a new reservation's name, or warnings.
fn administer(context: &Context, verb: Verb, entity: Entity, settings: Settings) -> Result<Vec<String>, Problem> {
    match context.control(control::Request::Admin { verb, entity, settings }, &mut Vec::new())? {
        control::Reply::Lines(lines) => Ok(lines),
        _ => Ok(Vec::new()),
    }
}

/// Each is a change of its own, so those before a refusal stand.
fn administer_each(
    context: &Context,
    entity: Entity,
    changes: Vec<(Verb, Settings)>,
) -> Result<Vec<(Verb, Vec<String>)>, Problem> {
    let mut done = Vec::new();
    for (verb, settings) in changes {
        let lines = administer(context, verb, entity, settings).map_err(|mut problem| {
            if !done.is_empty() {
                problem.description += &format!("; the {} before it in the list took effect", done.len());
            }
            problem
        })?;
        done.push((verb, lines));
    }
    Ok(done)
}

fn delete<'a>(context: &Context, entity: Entity, key: &str) -> Result<Reply<'a>, Problem> {
    administer(context, Verb::Delete, entity, vec![setting(key, &context.subject)]).map(Reply::warning)
}

pub(super) fn reconfigure(context: &Context) -> Result<Reply<'_>, Problem> {
    let mut warnings = Vec::new();
    if let control::Reply::Lines(lines) = context.control(control::Request::Reconfigure, &mut warnings)? {
        warnings.extend(lines);
    }
    Ok(Reply::warning(warnings))
}

/// Of the node in the path, or else of those in `name`.
pub(super) fn update_nodes(context: &Context) -> Result<Reply<'_>, Problem> {
    let mut node = object(context)?;
    let names = match (context.subject.as_str(), body::take(&mut node, "name", List)?) {
        ("", None) => return Err(Problem::bad("name must list the nodes to change")),
        ("", Some(names)) => names,
        (subject, Some(names)) if names != subject => {
            return Err(Problem::bad(format!("the path names {subject}, and the body {names}")));
        }
        (subject, _) => subject.to_owned(),
    };
    let mut warnings = Vec::new();
    let mut settings = settings(&node, NODE, &OTHERS_OF_A_NODE, &Value::Null, &mut warnings)?;
    settings.retain(|(key, text)| !text.is_empty() || !["State", "Gres", "NodeAddr", "NodeHostname"].contains(&&**key));
    settings.insert(0, setting("NodeName", names));
    warnings.extend(administer(context, Verb::Update, Entity::Node, settings)?);
    Ok(Reply::warning(warnings))
}

pub(super) fn create_node(context: &Context) -> Result<Reply<'_>, Problem> {
    let mut request = object(context)?;
    let line = body::take(&mut request, "node_conf", Text)?;
    let line = line.ok_or_else(|| Problem::bad("node_conf must be a NodeName line, as in slurm.conf"))?;
    body::expect_no_more(request)?;
    let pairs = conf::split_pairs(&line).map_err(|cause| Problem::bad(format!("node_conf: {cause}")))?;
    let settings = pairs.into_iter().map(|(key, value)| setting(key, value)).collect();
    administer(context, Verb::Create, Entity::Node, settings).map(Reply::warning)
}

pub(super) fn delete_node(context: &Context) -> Result<Reply<'_>, Problem> {
    delete(context, Entity::Node, "NodeName")
}

pub(super) fn put_reservation(context: &Context) -> Result<Reply<'_>, Problem> {
    put_all_reservations(context, vec![object(context)?])
}

pub(super) fn put_reservations(context: &Context) -> Result<Reply<'_>, Problem> {
    put_all_reservations(context, listed(context, "reservations")?)
}

/// Creates those that do not exist, and updates the others.
fn put_all_reservations<'a>(context: &Context, reservations: Vec<Object>) -> Result<Reply<'a>, Problem> {
    let mut warnings = Vec::new();
    let mut names = Vec::new();
    let mut changes = Vec::new();
    for mut reservation in reservations {
        let name = body::take_name(&mut reservation, "name")?;
        let exists = name.as_ref().is_some_and(|name| context.snapshot.reservations.contains_key(name));
        let mut settings = Vec::from_iter(name.as_ref().map(|name| setting("ReservationName", name)));
        settings.extend(reservation_settings(context, reservation, &mut warnings)?);
        changes.push((if exists { Verb::Update } else { Verb::Create }, settings));
        names.extend(name);
    }
    for (verb, lines) in administer_each(context, Entity::Reservation, changes)? {
        if verb == Verb::Create { names.extend(lines) } else { warnings.extend(lines) }
    }
    let snapshot = context.server.portal.snapshot()?;
    let all = view::reservations(&View::new(&snapshot, &context.caller, context.now));
    let described: Value = all.iter().filter(|own| names.contains(&own.name)).map(reservation_description).collect();
    Ok(Reply { body: json!({"reservations": described}), warnings, jobs: None })
}

fn reservation_settings(
    context: &Context,
    mut reservation: Object,
    warnings: &mut Vec<String>,
) -> Result<Settings, Problem> {
    let mut special = Vec::new();
    let mut flags = Vec::new();
    for word in body::take_words(&mut reservation, "flags")? {
        let cleared = word.strip_prefix("NO_").filter(|name| !name.starts_with("HOLD_JOBS"));
        let sign = if cleared.is_some() { "-" } else { "" };
        match cleared.unwrap_or(&word) {
            // These follow from the other fields.
            "REOCCURRING" | "SPEC_NODES" | "ALL_NODES" => {}
            "SKIP" => special.push(setting("Skip", "")),
            "STATIC" => flags.push(format!("{sign}STATIC_ALLOC")),
            name => flags.push(format!("{sign}{name}")),
        }
    }
    let purge = reservation.remove("purge_completed").unwrap_or_default();
    if let Some(seconds) = body::read("purge_completed.time", Number, &purge["time"])? {
        let seconds = seconds.parse().map_err(|_| Problem::bad("purge_completed.time must be a number of seconds"))?;
        for flag in flags.iter_mut().filter(|flag| *flag == "PURGE_COMP") {
            *flag = format!("PURGE_COMP={}", format_seconds(seconds));
        }
    }
    special.push(setting("Flags", flags.join(",")));
    if let Some(tres) = reservation.remove("tres").filter(|tres| !tres.is_null()) {
        special.push(setting("TRES", body::tres("tres", &tres, &tres_ids(context)?)?));
    }
    let mut all = settings(&reservation, RESERVATION, &OTHERS_OF_A_RESERVATION, &Value::Null, warnings)?;
    all.extend(special);
    // As in slurmrestd, an empty field leaves what is there.
    all.retain(|(key, text)| !text.is_empty() || key == "Skip");
    Ok(all)
}

/// In the form of a request, which is not that of a listing.
pub(super) fn reservation_description(reservation: &ReservationInfo) -> Value {
    let list = |text: &str| -> Value { conf::hostlist::split(text).unwrap_or_default().into_iter().collect() };
    json!({
        "name": reservation.name,
        "accounts": list(&reservation.accounts),
        "comment": reservation.comment,
        "core_count": json::number(Some(reservation.cores)),
        "duration": json::number(Some((reservation.end - reservation.start) / 60)),
        "end_time": json::number(Some(reservation.end)),
        "features": reservation.features,
        "flags": json::reservations(std::slice::from_ref(reservation))["reservations"][0]["flags"],
        "groups": list(&reservation.groups),
        "licenses": list(&reservation.licenses),
        "node_count": json::number(Some(reservation.nodes)),
        "node_list": list(&reservation.nodelist),
        "partition": reservation.partition,
        "start_time": json::number(Some(reservation.start)),
        "users": list(&reservation.users),
    })
}

pub(super) fn delete_reservation(context: &Context) -> Result<Reply<'_>, Problem> {
    delete(context, Entity::Reservation, "ReservationName")
}

/// Creates those that do not exist, and updates the others.
pub(super) fn put_partitions(context: &Context) -> Result<Reply<'_>, Problem> {
    let existing = view::partitions(&context.view(), true)?;
    let mut warnings = Vec::new();
    let mut changes = Vec::new();
    for mut partition in listed(context, "partitions")? {
        let name = body::take_name(&mut partition, "name")?.ok_or_else(|| Problem::bad("a partition needs a name"))?;
        let found = existing.iter().find(|own| own.name == name);
        let present = found.map(|own| json::partition(own, &context.snapshot.config.cluster_name)).unwrap_or_default();
        let mut all = vec![setting("PartitionName", name)];
        for word in body::take_words(&mut partition, "flags")? {
            let (flag, value) = word.strip_suffix("_CLEAR").map_or((word.as_str(), "YES"), |flag| (flag, "NO"));
            let known = PARTITION_FLAGS.iter().find(|(own, _)| *own == flag);
            let (_, key) = known.ok_or_else(|| Problem::bad(format!("a partition has no flag {word}")))?;
            all.push(setting(key, value));
        }
        for (key, text) in settings(&partition, PARTITION, &OTHERS_OF_A_PARTITION, &present, &mut warnings)? {
            match (key.as_str(), text.as_str()) {
                (_, "") if found.is_none() => {}
                ("PreemptMode", "CLUSTER_GLOBAL") | ("SelectTypeParameters", "NONE") if found.is_none() => {}
                ("PreemptMode", "DISABLED") => all.push(setting(&key, "OFF")),
                _ => all.push((key, text)),
            }
        }
        changes.push((if found.is_some() { Verb::Update } else { Verb::Create }, all));
    }
    warnings.extend(administer_each(context, Entity::Partition, changes)?.into_iter().flat_map(|(_, lines)| lines));
    Ok(Reply::warning(warnings))
}

pub(super) fn delete_partition(context: &Context) -> Result<Reply<'_>, Problem> {
    delete(context, Entity::Partition, "PartitionName")
}
