//! Every route, under the path and the name that slurmrestd gives it.

use hyper::Method;
use json::Version;

use super::handler::{Parameter, Reply};
use super::{admin, cluster, directory, enrolment, history, jobs, submission};
use crate::http::context::Context;
use crate::http::response::Problem;

pub(in crate::http) struct Route {
    /// The first version that has it.
    pub(super) since: Version,
    pub(super) method: Method,
    /// What comes before the version in the path, and after it.
    pub(super) plugin: &'static str,
    pub(super) path: &'static str,
    /// As in slurmrestd's OpenAPI document, less the prefix.
    pub(super) operation: &'static str,
    pub(super) summary: &'static str,
    pub(super) parameters: &'static [Parameter],
    /// The name of the schema of what it takes, which is empty for no body, and of what it gives.
    pub(super) takes: &'static str,
    pub(super) gives: &'static str,
    pub(super) handle: fn(&Context) -> Result<Reply<'_>, Problem>,
}

const LISTING: &[Parameter] = &[("flags", "ALL adds hidden partitions, and FUTURE nodes in that state")];

macro_rules! routes {
    ($($since:ident $method:ident $plugin:literal $path:literal $operation:literal $summary:literal
       $parameters:expr, $takes:literal => $gives:literal, $handle:path;)+) => {
        &[$(Route {
            since: Version::$since,
            method: Method::$method,
            plugin: $plugin,
            path: $path,
            operation: $operation,
            summary: $summary,
            parameters: $parameters,
            takes: $takes,
            gives: $gives,
            handle: $handle,
        }),+]
    };
}

pub(super) static ROUTES: &[Route] = routes! {
    V42 GET "slurm" "ping" "get_ping" "Ping the controller" &[], "" => "pings", cluster::ping;
    V42 GET "slurm" "diag" "get_diag" "The counters that sdiag shows" &[], "" => "diag", cluster::diagnostics;
    V45 GET "slurm" "conf" "get_conf" "The settings in force" &[], "" => "conf", cluster::config;
    V42 GET "slurm" "reconfigure" "get_reconfigure" "Read the configuration again" &[], "" => "done", admin::reconfigure;
    V42 GET "slurm" "licenses" "get_licenses" "List the licenses" &[], "" => "licenses", cluster::licenses;
    V42 GET "slurm" "shares" "get_shares" "Fair-share" directory::OF_SHARES, "" => "shares", directory::shares;

    V42 GET "slurm" "jobs" "get_jobs" "List the queue" LISTING, "" => "jobs", jobs::list;
    V42 GET "slurm" "jobs/state" "get_jobs_state" "List only the states" jobs::STATES, "" => "job_states", jobs::states;
    V42 DELETE "slurm" "jobs" "delete_jobs" "Cancel or signal jobs" &[], "job_choice" => "signalled", jobs::cancel_many;
    V45 POST "slurm" "jobs/requeue" "post_jobs_requeue" "Requeue jobs" &[], "requeue" => "requeued", jobs::requeue_many;
    V42 POST "slurm" "job/submit" "post_job_submit" "Submit a batch job" &[], "submission" => "submitted", submission::submit;
    V42 GET "slurm" "job/{job_id}" "get_job" "Show a job" LISTING, "" => "jobs", jobs::list;
    V42 POST "slurm" "job/{job_id}" "post_job" "Change a job" &[], "job_update" => "updated", jobs::update;
    V42 DELETE "slurm" "job/{job_id}" "delete_job" "Cancel or signal a job" jobs::CANCELLING, "" => "signalled", jobs::cancel;
    V45 GET "slurm" "job/{job_id}/requeue" "get_job_requeue" "Requeue a job" jobs::REQUEUEING, "" => "requeued", jobs::requeue;

    V42 GET "slurm" "nodes" "get_nodes" "List the nodes" LISTING, "" => "nodes", cluster::nodes;
    V42 POST "slurm" "nodes" "post_nodes" "Change nodes" &[], "node_update" => "done", admin::update_nodes;
    V44 POST "slurm" "new/node" "post_new_node" "Create a node" &[], "new_node" => "done", admin::create_node;
    V42 GET "slurm" "node/{node_name}" "get_node" "Show a node" LISTING, "" => "nodes", cluster::nodes;
    V42 POST "slurm" "node/{node_name}" "post_node" "Change a node" &[], "node_update" => "done", admin::update_nodes;
    V42 DELETE "slurm" "node/{node_name}" "delete_node" "Delete a node" &[], "" => "done", admin::delete_node;

    V42 GET "slurm" "partitions" "get_partitions" "List the partitions" LISTING, "" => "partitions", cluster::partitions;
    V45 POST "slurm" "partitions" "post_partitions" "Create or change partitions" &[], "partition_updates" => "done", admin::put_partitions;
    V42 GET "slurm" "partition/{partition_name}" "get_partition" "Show a partition" LISTING, "" => "partitions", cluster::partitions;
    V45 DELETE "slurm" "partition/{partition_name}" "delete_partition" "Delete a partition" &[], "" => "done", admin::delete_partition;

    V42 GET "slurm" "reservations" "get_reservations" "List the reservations" LISTING, "" => "reservations", cluster::reservations;
    V43 POST "slurm" "reservations" "post_reservations" "Create or change reservations" &[], "reservation_updates" => "reserved", admin::put_reservations;
    V43 POST "slurm" "reservation" "post_reservation" "Create or change a reservation" &[], "reservation_update" => "reserved", admin::put_reservation;
    V42 GET "slurm" "reservation/{reservation_name}" "get_reservation" "Show a reservation" &[], "" => "reservations", cluster::reservations;
    V42 DELETE "slurm" "reservation/{reservation_name}" "delete_reservation" "Delete a reservation" &[], "" => "done", admin::delete_reservation;

    V42 GET "slurmdb" "ping" "get_ping" "Ping the controller, which keeps the history" &[], "" => "pings", cluster::ping;
    V42 GET "slurmdb" "jobs" "get_jobs" "Search the history" history::SEARCHING, "" => "history", history::jobs;
    V42 GET "slurmdb" "job/{job_id}" "get_job" "Show a job's history" &[], "" => "history", history::jobs;
    V44 POST "slurmdb" "jobs" "post_jobs" "Change what the history says of jobs" &[], "amendments" => "amended", history::amend_many;
    V44 POST "slurmdb" "job/{job_id}" "post_job" "Change what the history says of a job" &[], "amendment" => "amended", history::amend;
    V42 GET "slurmdb" "tres" "get_tres" "List the TRES" &[], "" => "tres", directory::tres;
    V42 GET "slurmdb" "clusters" "get_clusters" "List this cluster" &[], "" => "clusters", directory::clusters;
    V42 GET "slurmdb" "cluster/{cluster_name}" "get_cluster" "Show this cluster" &[], "" => "clusters", directory::clusters;
    V42 GET "slurmdb" "config" "get_config" "List all that sacctmgr keeps" &[], "" => "directory", directory::everything;

    V42 GET "slurmdb" "accounts" "get_accounts" "List the accounts" directory::OF_ACCOUNTS, "" => "accounts", directory::accounts;
    V42 POST "slurmdb" "accounts" "post_accounts" "Add or change accounts" &[], "account_updates" => "done", enrolment::put_accounts;
    V42 POST "slurmdb" "accounts_association" "post_accounts_association" "Add accounts with their limits" &[], "new_accounts" => "added_accounts", enrolment::add_accounts;
    V42 GET "slurmdb" "account/{account_name}" "get_account" "Show an account" directory::OF_ONE_HOLDER, "" => "accounts", directory::accounts;
    V42 DELETE "slurmdb" "account/{account_name}" "delete_account" "Delete an account" &[], "" => "removed_accounts", directory::delete_account;

    V42 GET "slurmdb" "users" "get_users" "List the users" directory::OF_USERS, "" => "users", directory::users;
    V42 POST "slurmdb" "users" "post_users" "Add or change users" &[], "user_updates" => "done", enrolment::put_users;
    V42 POST "slurmdb" "users_association" "post_users_association" "Add users to accounts" &[], "new_users" => "added_users", enrolment::add_users;
    V42 GET "slurmdb" "user/{name}" "get_user" "Show a user" directory::OF_ONE_HOLDER, "" => "users", directory::users;
    V42 DELETE "slurmdb" "user/{name}" "delete_user" "Delete a user" &[], "" => "removed_users", directory::delete_user;

    V42 GET "slurmdb" "associations" "get_associations" "List associations" directory::OF_ASSOCIATIONS, "" => "associations", directory::associations;
    V42 POST "slurmdb" "associations" "post_associations" "Add or change associations" &[], "association_updates" => "done", enrolment::put_associations;
    V42 DELETE "slurmdb" "associations" "delete_associations" "Delete associations" directory::OF_ASSOCIATIONS, "" => "removed_associations", directory::delete_associations;
    V42 GET "slurmdb" "association" "get_association" "List associations" directory::OF_ASSOCIATIONS, "" => "associations", directory::associations;
    V42 DELETE "slurmdb" "association" "delete_association" "Delete one association" directory::OF_ASSOCIATIONS, "" => "removed_associations", directory::delete_association;

    V42 GET "slurmdb" "qos" "get_qos" "List the QOS" directory::OF_QOS, "" => "qos", directory::qos;
    V42 POST "slurmdb" "qos" "post_qos" "Add or change QOS" &[], "qos_updates" => "done", enrolment::put_qos;
    V42 GET "slurmdb" "qos/{qos}" "get_single_qos" "Show a QOS" &[], "" => "qos", directory::qos;
    V42 DELETE "slurmdb" "qos/{qos}" "delete_single_qos" "Delete a QOS" &[], "" => "removed_qos", directory::delete_qos;

    V42 GET "slurmdb" "wckeys" "get_wckeys" "List the wckeys" directory::OF_WCKEYS, "" => "wckeys", directory::wckeys;
    V42 POST "slurmdb" "wckeys" "post_wckeys" "Give users wckeys" &[], "wckeys" => "done", enrolment::put_wckeys;
    V42 GET "slurmdb" "wckey/{id}" "get_wckey" "Show a wckey" &[], "" => "wckeys", directory::wckeys;
    V42 DELETE "slurmdb" "wckey/{id}" "delete_wckey" "Delete a wckey" &[], "" => "deleted_wckeys", directory::delete_wckey;
};
