//! A batch job that is described to the controller, by the REST API, instead of being submitted by a command.
//!
//! This runs in the controller, so nothing is taken from the process: no variable, no folder and no file.

use std::path::Path;

use proto::{Batch, JobKind, Submission};

use super::chosen::Chosen;
use super::{request, sbatch, script, values};
use crate::failure::Failure;

/// `words` are sbatch's options.
pub(crate) fn described(words: Vec<String>, mut batch: Batch) -> Result<Submission, Failure> {
    let args = sbatch::COMMAND.grammar().parse(words.iter().map(Into::into).collect())?;
    let mut chosen = Chosen::gather_from(&sbatch::COMMAND, Vec::new(), &args, &|_| None);
    chosen.settle(&sbatch::COMMAND)?;
    let names_a_file = |option: &str| chosen.text(option).is_some_and(|hosts| hosts.contains('/'));
    if chosen.has("nodefile") || names_a_file("nodelist") || names_a_file("exclude") {
        return Err(Failure::error("nodes must be given by name, not in a file"));
    }
    let folder = chosen.value("chdir").map(Path::new).filter(|folder| folder.is_absolute());
    let folder = folder.ok_or_else(|| Failure::error("current_working_directory must be an absolute path"))?;
    let mut options = request::job_options_in(&chosen, "rest", folder.to_owned())?;
    options.submit_line = Default::default();
    sbatch::name_files(&mut options, &chosen);
    batch.script = script::clean(&batch.script)?.into();
    batch.append = chosen.read("open-mode", values::open_mode)?;
    Ok(Submission {
        request_id: request::request_id()?,
        kind: JobKind::Batch,
        resources: request::resources(&chosen)?,
        options,
        batch: Some(batch),
        ..Submission::default()
    })
}

pub(crate) fn signal_number(text: &str) -> Result<i32, String> {
    values::signal(text).map_err(|cause| cause.to_string())
}
