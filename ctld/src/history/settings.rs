//! The settings that bear on accounting, under the keys of Slurm's `sacctmgr show configuration`.

use conf::Config;
use proto::accounting::Record;

/// Keys of slurm.conf that are shown as they were written.
const AS_WRITTEN: [&str; 6] = [
    "AccountingStorageEnforce",
    "AccountingStorageTRES",
    "AccountingStorageType",
    "AccountingStoreFlags",
    "AuthType",
    "PrivateData",
];

pub(super) fn list(config: &Config) -> Record {
    let history = &config.extras.history;
    let kept = |days: Option<u32>| days.map_or_else(|| "NONE".to_owned(), |days| format!("{days} days"));
    let yes_no = |is_set| if is_set { "Yes" } else { "No" }.to_owned();
    let slurm_user = service::find_user(&config.slurm_user).map(|user| format!("{}({})", user.name, user.uid));
    let derived = [
        ("MessageTimeout", format!("{} sec", config.message_timeout_secs)),
        ("PreserveCaseUser", yes_no(config.extras.users.preserve_case)),
        ("PurgeEventAfter", kept(history.purge_jobs_after_days)),
        ("PurgeJobAfter", kept(history.purge_jobs_after_days)),
        ("PurgeResvAfter", kept(history.purge_jobs_after_days)),
        ("PurgeStepAfter", kept(history.purge_steps_after_days.into_iter().chain(history.purge_jobs_after_days).min())),
        ("PurgeTXNAfter", kept(None)),
        ("SLURM_CONF", config.path.display().to_string()),
        ("SLURM_VERSION", proto::SLURM_VERSION.to_owned()),
        ("SlurmUserId", slurm_user.unwrap_or_else(|_| config.slurm_user.clone())),
        ("TrackWCKey", yes_no(config.accounting.track_wckey)),
        ("TRESTLE_VERSION", env!("CARGO_PKG_VERSION").to_owned()),
    ];
    let written = config.listing.iter().filter(|(key, _)| AS_WRITTEN.contains(key)).cloned();
    let mut record: Record = written.chain(derived).map(|(key, value)| (key.to_owned(), value)).collect();
    record.sort_by_cached_key(|(key, _)| key.to_lowercase());
    record
}
