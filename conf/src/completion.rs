//! `JobCompType` and `JobCompLoc`.

use std::path::PathBuf;

use crate::Error;
use crate::values::{Values, plugin};

const USUAL_FILE: &str = "/var/log/slurm_jobcomp.log";

/// Where a record of each job goes when it ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Completion {
    File(PathBuf),
    Script(PathBuf),
}

impl Completion {
    pub(crate) fn read(values: &mut Values) -> Result<Option<Self>, Error> {
        let kind = plugin(&values.text("JobCompType")).to_ascii_lowercase();
        let location = values.path("JobCompLoc");
        let absolute = |path: Option<PathBuf>| {
            let path = path.filter(|path| path.is_absolute());
            path.ok_or_else(|| {
                values.place("JobCompType").error(format!("jobcomp/{kind} needs an absolute JobCompLoc"))
            })
        };
        match kind.as_str() {
            "" | "none" => Ok(None),
            "filetxt" => Ok(Some(Self::File(absolute(location.or(Some(USUAL_FILE.into())))?))),
            "script" => Ok(Some(Self::Script(absolute(location)?))),
            _ => {
                let text =
                    format!("JobCompType=jobcomp/{kind}: no records are sent there; jobcomp/script can send them");
                values.unsupported("JobCompType", text);
                Ok(None)
            }
        }
    }
}
