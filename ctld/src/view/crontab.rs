//! `scrontab -l`.

use conf::Config;
use proto::Refusal;

use super::access::View;

pub fn require_scrontab(config: &Config) -> Result<(), Refusal> {
    if config.jobs.enable_scrontab {
        return Ok(());
    }
    Err(Refusal::new("scrontab is disabled on this cluster").note("slurm.conf needs ScronParameters=enable"))
}

pub(super) fn crontab(view: &View, uid: u32) -> Result<Option<String>, Refusal> {
    if uid != view.caller.uid && !view.is_operator {
        return Err(Refusal::access_denied().note("only an operator may read another user's crontab"));
    }
    require_scrontab(&view.snapshot.config)?;
    Ok(view.snapshot.services.crontab(uid).map(|crontab| crontab.text.clone()))
}
