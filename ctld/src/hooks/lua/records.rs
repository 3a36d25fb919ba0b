//! What the script may read of the cluster: `part_list`, `job_rec`, `slurm.jobs` and `slurm.reservations`.

use std::ops::Bound;
use std::sync::Arc;

use conf::{Access, Memory};
use mlua::{IntoLua, Lua, MetaMethod, Table, UserData, UserDataMethods, Value};
use proto::{Caller, JobId, JobState};
use trestle_core::{Job, Partition, Snapshot, Spec};

use super::call::snapshot;
use super::fields::{self, Datum, INFINITE, NICE_OFFSET, NO_VAL, NO_VAL16, count, megabytes};

fn text(text: &str) -> Datum {
    Some(text.to_owned()).into()
}

fn list(items: &[String]) -> Datum {
    text(&items.join(","))
}

/// The partitions that the caller may use, by name.
pub(super) fn partitions(lua: &Lua, snapshot: &Snapshot, caller: &Caller) -> mlua::Result<Table> {
    let is_open = |partition: &&Arc<Partition>| {
        caller.uid == 0
            || (!partition.config.root_only && snapshot.policy.is_in_allowed_group(caller.into(), partition))
    };
    lua.create_table_from(snapshot.policy.partitions.iter().filter(is_open).map(|partition| {
        let is_default = snapshot.policy.default_partition.as_ref() == Some(&partition.config.name);
        (partition.config.name.as_str(), PartitionRecord { partition: Arc::clone(partition), is_default })
    }))
}

struct PartitionRecord {
    partition: Arc<Partition>,
    is_default: bool,
}

impl PartitionRecord {
    fn get(&self, name: &str) -> Datum {
        let config = &self.partition.config;
        let allowed = |access: &Access| if let Access::Allow(names) = access { list(names) } else { Datum::Nil };
        let denied = |access: &Access| if let Access::Deny(names) = access { list(names) } else { Datum::Nil };
        let per_cpu = |memory| if let Some(Memory::PerCpu(size)) = memory { megabytes(Some(size)) } else { Datum::Nil };
        let per_node =
            |memory| if let Some(Memory::PerNode(size)) = memory { megabytes(Some(size)) } else { Datum::Nil };
        match name {
            "name" => text(&config.name),
            "nodes" => text(&config.nodes),
            "total_nodes" => Datum::Integer(self.partition.nodes.iter().count() as i64),
            "flag_default" => Datum::Integer(self.is_default.into()),
            "state_up" => {
                Datum::Integer(i64::from(config.state.accepts_jobs()) | i64::from(config.state.starts_jobs()) << 1)
            }
            "qos" => config.qos.clone().into(),
            "alternate" => config.alternate.clone().into(),
            "billing_weights_str" => config.tres_billing_weights_text.clone().into(),
            "allow_accounts" => allowed(&config.accounts),
            "deny_accounts" => denied(&config.accounts),
            "allow_qos" => allowed(&config.qos_access),
            "deny_qos" => denied(&config.qos_access),
            "allow_groups" => config.allow_groups.as_deref().map_or(Datum::Nil, list),
            "allow_alloc_nodes" => config.alloc_nodes.as_deref().map_or(Datum::Nil, list),
            "default_time" => count(config.default_time_mins, NO_VAL),
            "max_time" => count(config.max_time_mins, INFINITE),
            "min_nodes" | "min_nodes_orig" => Datum::Integer(config.min_nodes.into()),
            "max_nodes" | "max_nodes_orig" => count(config.max_nodes, INFINITE),
            "max_cpus_per_node" => count(config.max_cpus_per_node, INFINITE),
            "max_cpus_per_socket" => count(config.max_cpus_per_socket, INFINITE),
            "def_mem_per_cpu" => per_cpu(config.defaults.memory),
            "def_mem_per_node" => per_node(config.defaults.memory),
            "max_mem_per_cpu" => per_cpu(config.defaults.max_memory),
            "max_mem_per_node" => per_node(config.defaults.max_memory),
            "priority_job_factor" => Datum::Integer(config.priority_job_factor.into()),
            "priority_tier" => Datum::Integer(config.priority_tier.into()),
            _ => Datum::Nil,
        }
    }
}

impl UserData for PartitionRecord {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method(MetaMethod::Index, |_, this, name: String| Ok(this.get(&name)));
    }
}

pub(super) struct JobRecord(pub Arc<Job>);

impl JobRecord {
    fn get(&self, lua: &Lua, name: &str) -> Datum {
        let job = &self.0;
        let Spec { details, ask, owner, .. } = &*job.spec;
        match name {
            "job_id" => Datum::Integer(job.id.into()),
            "array_job_id" => count(job.array.as_ref().map(|part| part.id), 0),
            "array_task_id" => job.task_index().map_or(Datum::Nil, |index| Datum::Integer(index.into())),
            "array_task_cnt" if job.array.is_some() => Datum::Integer(job.task_count().into()),
            // The first twelve states are in the order of Slurm's numbers.
            "job_state" => {
                Datum::Integer(JobState::ALL.iter().take_while(|&&state| state != job.state()).count() as i64)
            }
            "user_id" => Datum::Integer(owner.uid.into()),
            "group_id" => Datum::Integer(owner.gid.into()),
            "user_name" => text(&owner.user),
            "partition" => text(&job.partition()),
            "nodes" => job.run().map(|run| run.placement.nodelist.clone()).into(),
            "resv_name" => details.reservation.clone().into(),
            "min_nodes" => count(ask.min_nodes, 1),
            "max_nodes" => count(ask.max_nodes, 0),
            "num_tasks" => count(ask.ntasks, 0),
            "cpus_per_task" => count(ask.cpus_per_task, NO_VAL16),
            "min_mem_per_node" => megabytes(ask.mem_per_node),
            "min_mem_per_cpu" => megabytes(ask.mem_per_cpu),
            "nice" => Datum::Integer(NICE_OFFSET + i64::from(details.nice)),
            "priority" => count(snapshot(lua).map(|snapshot| snapshot.policy.priority(job)), 0),
            "restart_cnt" => Datum::Integer(job.restart_count().into()),
            "time_limit" => count(job.time_limit, INFINITE),
            "time_min" => count(details.time_min, 0),
            "submit_time" => Datum::Integer(job.submitted),
            "start_time" => Datum::Integer(job.run().map_or(0, |run| run.start)),
            "end_time" => Datum::Integer(job.ended().or(job.limit_time()).unwrap_or(0)),
            // Text reads as in `job_desc`. A job's numbers have other values for "not given".
            _ => fields::get(name, ask, &details.to_options()).only_text(),
        }
    }
}

impl UserData for JobRecord {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method(MetaMethod::Index, |lua, this, name: String| Ok(this.get(lua, &name)));
    }
}

/// `slurm.jobs`, by id. Nothing is copied, so a long queue costs only a script that walks it.
pub(super) struct Jobs;

impl UserData for Jobs {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_function(MetaMethod::Index, |lua, (_, id): (Value, String)| {
            Ok(snapshot(lua).and_then(|snapshot| snapshot.jobs.get(id.parse::<JobId>().ok()?).cloned()).map(JobRecord))
        });
        methods.add_meta_function(MetaMethod::Pairs, |lua, _: Value| {
            lua.create_function(|lua, (_, last): (Value, Option<JobId>)| {
                let after = (last.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
                let job =
                    snapshot(lua).and_then(|snapshot| Some(Arc::clone(snapshot.jobs.by_id().range(after).next()?.1)));
                Ok((job.as_ref().map(|job| job.id.to_string()), job.map(JobRecord)))
            })
        });
    }
}

pub(super) fn reservations(lua: &Lua) -> mlua::Result<Value> {
    let table = lua.create_table()?;
    for reservation in snapshot(lua).iter().flat_map(|snapshot| snapshot.reservations.values()) {
        let record = [
            ("name", text(&reservation.name)),
            ("start_time", Datum::Integer(reservation.start)),
            ("end_time", Datum::Integer(reservation.end)),
            ("duration", Datum::Integer((reservation.end - reservation.start) / 60)),
            ("node_cnt", Datum::Integer(reservation.nodes.len() as i64)),
            ("node_list", text(&conf::hostlist::compress(reservation.nodes.iter().map(|name| &**name)))),
            ("partition", reservation.partition.clone().into()),
            ("features", reservation.features.clone().into()),
            ("comment", reservation.comment.clone().into()),
            ("users", list(&reservation.users)),
            ("groups", list(&reservation.groups)),
            ("accounts", list(&reservation.accounts)),
        ];
        table.set(reservation.name.as_str(), lua.create_table_from(record)?)?;
    }
    table.into_lua(lua)
}
