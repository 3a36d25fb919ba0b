//! Asking a registry once what a tag means, so that all of a step's nodes run one image.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::time::Duration;

use conf::ClientConfig;
use image::{Name, Reference, Settings};
use proto::stream::Launch;

use crate::failure;

/// The step's nodes wait a minute for their launch.
const PATIENCE: Duration = Duration::from_secs(15);

/// For the parts of a step that has several nodes, or may start again.
pub fn pin<'a>(launches: impl Iterator<Item = &'a mut Launch>, config: &ClientConfig) {
    let mut digests = BTreeMap::new();
    for launch in launches {
        let Some(typed) = launch.container.as_ref().and_then(|container| container.image.as_ref()) else { continue };
        if let Ok(Name::Registry(reference)) = Name::parse(typed.as_os_str(), launch.work_dir.as_path())
            && reference.digest.is_none()
        {
            let digest = digests.entry(reference.to_string()).or_insert_with(|| resolve(reference, config));
            launch.image_digest = digest.clone();
        }
    }
}

/// Nodes may reach a registry that this host cannot, so a failure is left for them to meet.
fn resolve(reference: Reference, config: &ClientConfig) -> Option<String> {
    let name = reference.to_string();
    let site = image::site_folder(&config.path);
    let (sender, answer) = mpsc::channel();
    std::thread::spawn(move || {
        let settings = Settings::for_step(&site, std::env::vars_os().collect());
        let _ = sender.send(settings.and_then(|settings| image::resolve(&settings, &reference)));
    });
    let cause = match answer.recv_timeout(PATIENCE) {
        Ok(Ok(digest)) => return Some(digest.to_string()),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "the registry did not answer in time".to_owned(),
    };
    failure::warn(format_args!("each node will look {name} up for itself, since this host could not"));
    failure::hint(cause);
    None
}
