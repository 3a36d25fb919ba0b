//! What the script may read of the cluster: `part_list` and `slurm.reservations`.

use std::sync::Arc;

use conf::{Access, Memory, OverSubscribe};
use itertools::Itertools;
use mlua::{IntoLua, Lua, MetaMethod, Table, UserData, UserDataMethods, Value};
use scripting::constants::{INFINITE, NO_VAL, SHARED_FORCE};
use trestle_core::accounts::{Member, TresName};
use trestle_core::{Partition, Reservation, Snapshot};

use super::call::snapshot;
use super::descriptor::walk_as_empty;
use super::fields::{Datum, count, list, megabytes, text};

/// The place of each of scontrol's words among the bits of a reservation's `flags`.
const RESERVATION_FLAGS: [(&str, u32); 20] = [
    ("MAINT", 0),
    ("DAILY", 2),
    ("WEEKLY", 4),
    ("IGNORE_JOBS", 6),
    ("ANY_NODES", 8),
    ("STATIC", 10),
    ("PART_NODES", 12),
    ("OVERLAP", 14),
    ("SPEC_NODES", 15),
    ("TIME_FLOAT", 17),
    ("REPLACE", 18),
    ("ALL_NODES", 19),
    ("PURGE_COMP", 20),
    ("WEEKDAY", 21),
    ("WEEKEND", 23),
    ("FLEX", 25),
    ("NO_HOLD_JOBS_AFTER_END", 29),
    ("REPLACE_DOWN", 30),
    ("MAGNETIC", 32),
    ("HOURLY", 35),
];

/// The partitions that a job's `owner` may use, by name. `caller` is the uid that asks.
pub(super) fn partitions(lua: &Lua, snapshot: &Snapshot, owner: Member<'_>, caller: u32) -> mlua::Result<Table> {
    let table = lua.create_table()?;
    for partition in snapshot.policy.partitions.iter() {
        let config = &partition.config;
        let refuses_root = config.disable_root_jobs.unwrap_or(snapshot.config.jobs.disable_root_jobs);
        let is_open = match owner.uid {
            0 => !refuses_root,
            _ => (caller == 0 || !config.root_only) && snapshot.policy.is_in_allowed_group(owner, partition),
        };
        if is_open {
            let is_default = snapshot.policy.default_partition.as_ref() == Some(&config.name);
            let cpus = snapshot.policy.ledger.partition_total(&config.name, &TresName::Cpu);
            let record = PartitionRecord { partition: Arc::clone(partition), is_default, refuses_root, cpus };
            table.set(config.name.as_str(), record)?;
        }
    }
    Ok(table)
}

struct PartitionRecord {
    partition: Arc<Partition>,
    is_default: bool,
    refuses_root: bool,
    cpus: u64,
}

impl PartitionRecord {
    fn flags(&self) -> i64 {
        let config = &self.partition.config;
        let flags = [
            (0, self.is_default),
            (1, config.hidden),
            (2, self.refuses_root),
            (3, config.root_only),
            (4, config.req_resv),
            (5, config.least_loaded),
            (6, config.exclusive_user),
        ];
        flags.into_iter().map(|(place, is_set)| i64::from(is_set) << place).sum()
    }

    fn get(&self, name: &str) -> Datum {
        let config = &self.partition.config;
        let allowed = |access: &Access| if let Access::Allow(names) = access { list(names) } else { Datum::Nil };
        let denied = |access: &Access| if let Access::Deny(names) = access { list(names) } else { Datum::Nil };
        let per_cpu = |memory| if let Some(Memory::PerCpu(size)) = memory { megabytes(Some(size)) } else { Datum::Nil };
        let per_node = |memory| match memory {
            Some(Memory::PerNode(size)) => megabytes(Some(size)),
            Some(_) => Datum::Nil,
            None => Datum::Integer(0),
        };
        match name {
            "name" => text(&config.name),
            "nodes" => text(&config.nodes),
            "total_nodes" => Datum::Integer(self.partition.nodes.iter().count() as i64),
            "total_cpus" => Datum::Integer(self.cpus.cast_signed()),
            "flags" => Datum::Integer(self.flags()),
            "max_oversubscribe" | "max_share" => Datum::Integer(match config.over_subscribe {
                OverSubscribe::Exclusive => 0,
                OverSubscribe::No => 1,
                OverSubscribe::Yes(jobs) => jobs.into(),
                OverSubscribe::Force(jobs) => SHARED_FORCE | i64::from(jobs),
            }),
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
        walk_as_empty(methods);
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
            ("licenses", text(&reservation.licenses.iter().map(|(name, count)| format!("{name}:{count}")).join(","))),
            ("flags", Datum::Integer(reservation_flags(reservation))),
            ("full_nodes", Datum::Boolean(!reservation.is_partial())),
        ];
        table.set(reservation.name.as_str(), lua.create_table_from(record)?)?;
    }
    table.into_lua(lua)
}

fn reservation_flags(reservation: &Reservation) -> i64 {
    let words = reservation.flags.words();
    let has = |flag: &str| words.iter().any(|word| word.split('=').next() == Some(flag));
    RESERVATION_FLAGS.iter().filter(|(flag, _)| has(flag)).map(|(_, place)| 1i64 << place).sum()
}
