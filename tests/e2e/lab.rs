//! What Slurm 26.05 printed (tests/lab/cases), and where Trestle differs on purpose (tests/lab/departures).

macro_rules! files {
    ($($test:ident: $file:literal,)*) => {
        const FILES: &[&str] = &[$($file),*];
        $(
            #[test]
            fn $test() {
                harness::cases::run_file($file);
            }
        )*
    };
}

files! {
    accounting: "cases/accounting",
    accounts_edits: "cases/accounts-edits",
    field_limits: "cases/field-limits",
    field_accounting: "cases/field-accounting",
    suite_accounts: "cases/suite-accounts",
    departures_accounts_reports: "departures/accounts-reports",
    batch: "cases/batch",
    containers: "cases/containers",
    gpu_options_defaults: "cases/gpu-options-defaults",
    gpu_options: "cases/gpu-options",
    gpu_placement_cr_core: "cases/gpu-placement-cr-core",
    gpu_placement_cr_cpu: "cases/gpu-placement-cr-cpu",
    gpu_placement_cr_socket: "cases/gpu-placement-cr-socket",
    gpu_placement_lln: "cases/gpu-placement-lln",
    gpu_placement_pack: "cases/gpu-placement-pack",
    gpu_placement_weights: "cases/gpu-placement-weights",
    gpu_placement: "cases/gpu-placement",
    gpu_sharing_mps: "cases/gpu-sharing-mps",
    gpu_sharing: "cases/gpu-sharing",
    gpu_steps: "cases/gpu-steps",
    json: "cases/json",
    policy_hooks: "cases/policy-hooks",
    policy_limits: "cases/policy-limits",
    policy_preemption: "cases/policy-preemption",
    policy_scheduling: "cases/policy-scheduling",
    policy_topology: "cases/policy-topology",
    queries: "cases/queries",
    refusals: "cases/refusals",
    site_scripts: "cases/site-scripts",
    steps: "cases/steps",
    field_steps: "cases/field-steps",
    suite_steps: "cases/suite-steps",
    users: "cases/users",
    admin_guards: "cases/admin-guards",
    admin_billing: "cases/admin-billing",
    admin_requeue: "cases/admin-requeue",
    admin_licenses: "cases/admin-licenses",
    admin_maintenance: "cases/admin-maintenance",
    field_cloud: "cases/field-cloud",
    field_conf: "cases/field-conf",
    field_preemption: "cases/field-preemption",
    reservation_words: "cases/reservation-words",
    admin_reservations: "cases/admin-reservations",
    suite_reservations: "cases/suite-reservations",
    suite_topology: "cases/suite-topology",
    admin_lua: "cases/admin-lua",
    field_lua: "cases/field-lua",
    site_rules: "cases/site-rules",
    departures_site_rules: "departures/site-rules",
    admin_exceptions: "cases/admin-exceptions",
    field_control: "cases/field-control",
    suite_control: "cases/suite-control",
    departures_control_exceptions: "departures/control-exceptions",
    departures_control_forms: "departures/control-forms",
    departures_control_triggers: "departures/control-triggers",
    departures_access: "departures/access",
    departures_admin_clock_change: "departures/admin-clock-change",
    departures_admin_fractions: "departures/admin-fractions",
    departures_admin_holds: "departures/admin-holds",
    departures_admin_outage: "departures/admin-outage",
    departures_admin_starvation: "departures/admin-starvation",
    departures_stress_grace: "departures/stress-grace",
    departures_stress_preemptors: "departures/stress-preemptors",
    departures_stress_text: "departures/stress-text",
    departures_field_launch: "departures/field-launch",
    departures_field_output: "departures/field-output",
    departures_field_reports: "departures/field-reports",
    departures_clouds: "departures/clouds",
    departures_field_cloud: "departures/field-cloud",
    departures_containers: "departures/containers",
    departures_core_spec: "departures/core-spec",
    departures_oom_kill_step: "departures/oom-kill-step",
    departures_step_options: "departures/step-options",
    departures_fence: "departures/fence",
    departures_healing: "departures/healing",
    departures_healing_more: "departures/healing-more",
    departures_health: "departures/health",
    departures_mps: "departures/mps",
    departures_private_tmp: "departures/private-tmp",
    departures_quotas: "departures/quotas",
    departures_quotas_reports: "departures/quotas-reports",
    departures_requests: "departures/requests",
    departures_reserved_parts: "departures/reserved-parts",
    departures_topology: "departures/topology",
}

#[test]
fn every_file_has_a_test() {
    for folder in ["cases", "departures"] {
        for entry in std::fs::read_dir(harness::repository("tests/lab").join(folder)).unwrap() {
            let name = format!("{folder}/{}", entry.unwrap().path().file_stem().unwrap().display());
            assert!(FILES.contains(&name.as_str()), "{name} is not listed");
        }
    }
}
