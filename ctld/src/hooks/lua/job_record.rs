//! `job_rec` and `slurm.jobs`: the jobs in the queue, which the script may only read.

use std::ops::Bound;
use std::sync::Arc;

use itertools::Itertools;
use mlua::{IntoLua, Lua, MetaMethod, UserData, UserDataMethods, Value};
use proto::{Exit, JobId, JobState};
use scripting::constants::{INFINITE, NICE_OFFSET, NO_VAL, NO_VAL16};
use select_tres::Memory;
use trestle_core::accounts::{Tres, TresName};
use trestle_core::{Job, Spec};

use super::call::snapshot;
use super::descriptor::walk_as_empty;
use super::fields::{self, Datum, megabytes, text};

pub(super) struct JobRecord(pub Arc<Job>);

impl JobRecord {
    fn get(&self, lua: &Lua, name: &str) -> Datum {
        if let Some(number) = self.number(lua, name) {
            return Datum::Integer(number);
        }
        let job = &self.0;
        let Spec { details, ask, owner, submit_host, het, .. } = &*job.spec;
        let ask = &ask.to_resources();
        let placement = job.run().map(|run| &run.placement);
        let shown = |tres: &Tres| snapshot(lua).map(|snapshot| snapshot.policy.ledger.shown(tres).to_string());
        let (per_node, per_cpu) = match job.request.memory() {
            Memory::PerNode(size) => (Some(size), None),
            Memory::PerCpu(size) => (None, Some(size)),
            Memory::PerGpu(_) | Memory::All => (ask.mem_per_node, ask.mem_per_cpu),
        };
        match name {
            "array_task_cnt" if job.array.is_some() => Datum::Integer(job.task_count().into()),
            "het_job_id_set" | "pack_job_id_set" => {
                het.map(|het| format!("{}-{}", het.job, het.job + (het.size - 1))).into()
            }
            "sluid" => text(&job.sluid().to_string()),
            "user_name" => text(&owner.user),
            "alloc_node" => text(submit_host),
            "partition" => text(&job.partition()),
            "nodes" => placement.map(|placement| placement.nodelist.clone()).into(),
            "batch_host" => {
                placement.and_then(|placement| placement.nodes.first()).map_or(Datum::Nil, |node| text(node))
            }
            "resv_name" => job.shown_reservation().map(str::to_owned).into(),
            "curr_dependency" => {
                snapshot(lua).and_then(|it| it.jobs.whole_dependency(job)).map(|it| it.to_string()).into()
            }
            "orig_dependency" => details.dependency.clone().into(),
            "min_mem_per_node" => megabytes(per_node),
            "min_mem_per_cpu" => megabytes(per_cpu),
            "pn_min_memory" => fields::memory(per_node, per_cpu),
            "tres_fmt_req_str" | "gres_req" => shown(&job.requested).into(),
            "tres_fmt_alloc_str" => placement.and_then(|placement| shown(&placement.tres)).into(),
            "gres_used" => placement.map(|placement| gres_list(&placement.tres)).into(),
            "std_in" if job.is_batch() && details.stdin.is_none() => text("/dev/null"),
            "std_out" if job.is_batch() => Some(job.stdout_pattern()).into(),
            // Text reads as in `job_desc`. A job's numbers have other values for "not given".
            _ => fields::get(name, ask, &details.to_options()).only_text(),
        }
    }

    fn number(&self, lua: &Lua, name: &str) -> Option<i64> {
        let job = &self.0;
        let Spec { details, ask, owner, het, .. } = &*job.spec;
        let ask = &ask.to_resources();
        let run = job.run();
        let or = |number: Option<u32>, unset: i64| number.map_or(unset, i64::from);
        let wait_status = |exit: Exit| i64::from(exit.code) << 8 | i64::from(exit.signal);
        Some(match name {
            "job_id" => job.id.into(),
            "array_job_id" => or(job.array.as_ref().map(|part| part.id), 0),
            "array_task_id" => or(job.task_index(), NO_VAL),
            "het_job_id" | "pack_job_id" => or(het.map(|het| het.job), 0),
            "het_job_offset" | "pack_job_offset" => or(het.map(|het| het.offset), 0),
            // The first twelve states are in the order of Slurm's numbers.
            "job_state" => JobState::ALL.iter().take_while(|&&state| state != job.state()).count() as i64,
            "user_id" => owner.uid.into(),
            "group_id" => owner.gid.into(),
            "min_nodes" => or(ask.min_nodes, 1),
            "max_nodes" => or(ask.max_nodes, 0),
            "num_tasks" => or(ask.ntasks, 0),
            "min_cpus" => job.requested.get(&TresName::Cpu).cast_signed(),
            "max_cpus" => NO_VAL,
            "pn_min_cpus" => job.request.min_cpus_per_node().into(),
            "total_cpus" => run.map_or(0, |run| run.placement.tres.get(&TresName::Cpu).cast_signed()),
            "total_nodes" => run.map_or(0, |run| run.placement.nodes.len() as i64),
            "segment_size" => or(ask.segment, 0),
            "req_switch" => or(ask.switches, 0),
            "wait4switch" => or(snapshot(lua).and_then(|snapshot| job.switch_wait(&snapshot.config)), 0),
            "nice" => NICE_OFFSET + i64::from(details.nice),
            "site_factor" => details.site_factor.into(),
            "priority" => or(snapshot(lua).map(|snapshot| snapshot.policy.priority(job)), 0),
            "direct_set_prio" => details.priority.is_some().into(),
            "reboot" => details.reboot.into(),
            "restart_cnt" => job.restart_count().into(),
            "exit_code" => wait_status(job.exit()),
            "derived_ec" => run.map_or(0, |run| wait_status(run.derived_exit)),
            "time_limit" => or(job.time_limit, INFINITE),
            "time_min" => or(details.time_min, 0),
            "submit_time" => job.submitted,
            "start_time" => run.map_or(0, |run| run.start),
            "end_time" => job.ended().or(job.limit_time()).unwrap_or(0),
            "cpus_per_task" => or(ask.cpus_per_task, NO_VAL16),
            // No job has a delay or SPANK variables, and a resize is done in one step.
            "delay_boot" | "spank_job_env_size" | "resizing" => 0,
            _ => return None,
        })
    }
}

/// `gpu:a100:2,nic:1`. A total is left out where its types are listed.
fn gres_list(tres: &Tres) -> String {
    let all: Vec<(&str, u64)> =
        tres.counts().filter_map(|(name, count)| Some((name.as_str().strip_prefix("gres/")?, count))).collect();
    let has_types = |name: &str| all.iter().any(|(other, _)| other.split_once(':').is_some_and(|(of, _)| of == name));
    all.iter().filter(|(name, _)| !has_types(name)).map(|(name, count)| format!("{name}:{count}")).join(",")
}

impl UserData for JobRecord {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method(MetaMethod::Index, |lua, this, name: String| {
            if name != "argv" {
                return this.get(lua, &name).into_lua(lua);
            }
            // The arguments are on disk with the script.
            let command = Some(&this.0.details().command).filter(|command| !command.is_empty());
            lua.create_sequence_from(command.cloned().map(Datum::Text)).map(Value::Table)
        });
        walk_as_empty(methods);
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
