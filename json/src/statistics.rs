//! The counters of sdiag.

use proto::query::{Diagnostics, RequestCount};
use serde_json::{Value, json};

use super::{merged, set, time};

pub fn diagnostics(counters: &Diagnostics) -> Value {
    let Diagnostics { main, backfill, .. } = counters;
    let statistics = json!({
        "req_time": set(counters.now),
        "req_time_start": set(counters.since),
        "server_thread_count": counters.server_threads,
        "agent_queue_size": counters.node_queue,
        "dbd_agent_queue_size": counters.store_queue,
        "jobs_submitted": counters.submitted,
        "jobs_started": counters.started,
        "jobs_completed": counters.completed,
        "jobs_canceled": counters.cancelled,
        "jobs_failed": counters.failed,
        "jobs_pending": counters.pending,
        "jobs_running": counters.running,
        "job_states_ts": set(counters.now),
        "schedule_cycle_last": main.last_micros,
        "schedule_cycle_max": main.max_micros,
        "schedule_cycle_mean": main.mean_micros,
        "schedule_cycle_sum": main.total_micros,
        "schedule_cycle_total": main.cycles,
        "schedule_cycle_depth": main.total_depth,
        "schedule_cycle_mean_depth": main.mean_depth(),
        "schedule_cycle_per_minute": counters.cycles_per_minute(),
        "schedule_queue_length": main.last_queue_length,
        "bf_backfilled_jobs": counters.backfilled_since_start.max(counters.backfilled),
        "bf_last_backfilled_jobs": counters.backfilled,
        "bf_cycle_counter": backfill.cycles,
        "bf_cycle_last": backfill.last_micros,
        "bf_cycle_max": backfill.max_micros,
        "bf_cycle_mean": backfill.mean_micros,
        "bf_last_depth": backfill.last_depth,
        "bf_depth_sum": backfill.total_depth,
        "bf_depth_mean": backfill.mean_depth(),
        "bf_queue_len": backfill.last_queue_length,
        "bf_queue_len_sum": backfill.total_queue_length,
        "bf_queue_len_mean": backfill.total_queue_length / backfill.cycles.max(1),
        "bf_cycle_sum": backfill.total_micros,
        "bf_last_depth_try": backfill.last_depth,
        "bf_depth_try_sum": backfill.total_depth,
        "bf_depth_mean_try": backfill.mean_depth(),
        "bf_backfilled_het_jobs": counters.backfilled_components,
        "bf_active": counters.is_backfilling,
        "rpcs_by_message_type": counters.requests_by_type.iter().map(of_a_type).collect::<Value>(),
        "rpcs_by_user": counters.requests_by_user.iter().map(of_a_user).collect::<Value>(),
        "bf_when_last_cycle": time(backfill.last_when),
    });
    json!({"statistics": merged(statistics, endings_and_agents(counters))})
}

/// No request waits in a queue of its type.
fn of_a_type(requests: &RequestCount) -> Value {
    json!({
        "type_id": requests.id,
        "message_type": requests.name,
        "count": requests.count,
        "total_time": requests.micros,
        "average_time": set(requests.mean_micros()),
        "queued": 0, "dropped": 0, "cycle_last": 0, "cycle_max": 0,
    })
}

fn of_a_user(requests: &RequestCount) -> Value {
    json!({
        "user_id": requests.id,
        "user": requests.name,
        "count": requests.count,
        "total_time": requests.micros,
        "average_time": set(requests.mean_micros()),
    })
}

/// No limit cuts a pass short, so each ends with the queue. Nor does a thread or a queue of its own serve any message.
fn endings_and_agents(counters: &Diagnostics) -> Value {
    json!({
        "schedule_exit": {
            "end_job_queue": counters.main.cycles,
            "default_queue_depth": 0, "max_job_start": 0, "max_rpc_cnt": 0, "max_sched_time": 0, "licenses": 0,
        },
        "bf_exit": {
            "end_job_queue": counters.backfill.cycles,
            "bf_max_job_start": 0, "bf_max_job_test": 0, "bf_max_time": 0, "bf_node_space_size": 0, "state_changed": 0,
        },
        "agent_count": 0,
        "agent_thread_count": 0,
        "pending_rpcs": [],
        "pending_rpcs_by_hostlist": [],
    })
}
