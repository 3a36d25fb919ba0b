//! Listing, filling and emptying the user's cache of images.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::process::Command;

use image::{Listed, Removal, Want};

use super::work;
use crate::command::{Outcome, print};
use crate::failure::Failure;
use crate::text::{Clock, aligned};

pub(super) fn list(noheader: bool) -> Outcome {
    let clock = Clock::from_environment();
    let mut rows = Vec::new();
    if !noheader {
        rows.push(["IMAGE", "SIZE", "LAST_USED", "IN_USE", "DIGEST"].map(str::to_owned));
    }
    let or_dash = |text: &str| if text.is_empty() { "-" } else { text }.to_owned();
    for image in image::cached(&work::settings()?)? {
        let last_used = jiff::Timestamp::try_from(image.last_used).unwrap_or_default().as_second();
        rows.push([
            or_dash(&image.names.join(",")),
            image.size.to_string().replace(' ', ""),
            clock.format(last_used),
            if image.is_in_use { "yes" } else { "no" }.to_owned(),
            or_dash(&image.digest),
        ]);
    }
    print(aligned(&rows).map(|line| line + "\n").collect::<String>()).map(|()| 0)
}

pub(super) fn remove_all() -> Outcome {
    let settings = work::settings()?;
    image::remove(&settings, &image::cached(&settings)?)?;
    Ok(0)
}

pub(super) fn remove(names: &[OsString]) -> Outcome {
    let settings = work::settings()?;
    let cached = image::cached(&settings)?;
    let mut status = 0;
    for typed in names {
        let name = work::parse_name(typed)?;
        let digest = match &name {
            image::Name::Registry(reference) => reference.digest.as_deref().map(OsStr::new),
            _ => None,
        };
        let is_meant = |image: &&Listed| {
            image.names.contains(&name.to_string()) || digest.unwrap_or(typed) == image.digest.as_str()
        };
        let meant: Vec<Listed> = cached.iter().filter(is_meant).cloned().collect();
        let typed = typed.display();
        if meant.is_empty() {
            status = Failure::error(format!("{typed} is not in this host's cache")).report();
        } else if image::remove(&settings, &meant)?.contains(&Removal::InUse) {
            status = Failure::error(format!("{typed} is in use")).note("remove it when its steps have ended").report();
        }
    }
    Ok(status)
}

pub(super) fn prefetch(image: &OsStr) -> Outcome {
    let name = work::parse_name(image)?;
    let settings = work::settings()?;
    work::watched(&settings, |progress| {
        image::fetch(&settings, &name, Want { folder: true, digest: None }, progress)?;
        Ok(0)
    })
}

/// A step that does nothing in the image. Its end tells the controller which nodes have that.
pub(super) fn prefetch_on_nodes(image: &OsStr, options: &[OsString]) -> Outcome {
    work::parse_name(image)?;
    let mut srun = Command::new(std::env::current_exe()?);
    srun.args(["srun", "--job-name=prefetch", "--ntasks-per-node=1", "--container-image"]).arg(image).args(options);
    Err(srun.args(["/bin/sh", "-c", "exit"]).env(image::UNPACK, "yes").exec().into())
}
