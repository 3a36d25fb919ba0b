//! Writing an image as a squashfs file.

use std::ffi::OsString;
use std::path::PathBuf;

use image::{Name, Settings};

use super::work;
use crate::command::Outcome;
use crate::failure::{self, Failure};

#[derive(clap::Args)]
pub(super) struct Import {
    /// As --container-image takes it
    image: OsString,
    /// The file to write; by default, one named after the image, such as team+tool+1.2.sqsh
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The architecture to take, such as x86_64 or aarch64; by default, this host's
    #[arg(short, long)]
    arch: Option<String>,
    /// Replace the file if there is one
    #[arg(short, long)]
    force: bool,
}

impl Import {
    pub fn run(self) -> Outcome {
        let name = work::parse_name(&self.image)?;
        let file = match self.output {
            Some(file) => file,
            None => default_file(&name, &self.image.to_string_lossy())?.into(),
        };
        let mut settings = Settings::for_command(&work::site_folder(), std::env::vars_os().collect())?;
        if let Some(architecture) = &self.arch {
            settings.set_architecture(architecture);
        }
        if file.symlink_metadata().is_ok() && !self.force && !settings.forces {
            let exists = Failure::error(format!("File already exists: {}", file.display()));
            return Err(exists.note("replace it with --force, or name another with --output"));
        }
        work::watched(&settings, |progress| {
            let digest = image::import(&settings, &name, &file, progress)?;
            work::show("");
            failure::info(format!("wrote {} {digest}", file.display()).trim_end());
            Ok(0)
        })
    }
}

/// enroot's choice, on which scripts rely: what was typed after the registry, with `+` between the parts.
fn default_file(name: &Name, typed: &str) -> Result<String, Failure> {
    let stem = match name {
        Name::File(_) => return Err(Failure::error("that is a squashfs file already").note("repack it with --output")),
        Name::Daemon { name, .. } => name.clone(),
        Name::Registry(reference) => {
            let repository = match reference.repository.strip_prefix("library/") {
                Some(short) if !typed.contains("library/") => short,
                _ => &reference.repository,
            };
            match &reference.digest {
                Some(digest) => format!("{repository}:{digest}"),
                None if typed.ends_with(&format!(":{}", reference.tag)) => format!("{repository}:{}", reference.tag),
                None => repository.to_owned(),
            }
        }
    };
    Ok(stem.replace(['/', ':'], "+") + ".sqsh")
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_file_is_named_as_the_image_was_typed() {
        for (typed, expected) in [
            ("docker://ubuntu", "ubuntu.sqsh"),
            ("docker://library/ubuntu:latest", "library+ubuntu+latest.sqsh"),
            ("docker://ann@head:5000#team/tool:1.2", "team+tool+1.2.sqsh"),
            ("dockerd://team/tool:1", "team+tool+1.sqsh"),
        ] {
            let name = super::work::parse_name(typed.as_ref()).unwrap();
            assert_eq!(super::default_file(&name, typed).unwrap(), expected);
        }
    }
}
