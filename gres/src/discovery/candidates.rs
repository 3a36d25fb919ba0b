//! The devices of one name that gres.conf lists or that were detected, before slurm.conf chooses among them.

use std::path::PathBuf;

use conf::{GresFlags, GresLine, GresSpec};

use super::{Entry, Findings, Seen};
use crate::{Device, Vendor};

#[derive(Default)]
pub(super) struct Candidate {
    pub(super) entry: Entry,
    pub(super) taken: bool,
    /// Its type comes from gres.conf, and not from its model.
    type_stated: bool,
    /// gres.conf's, to each candidate in turn.
    links: Vec<i32>,
}

fn texts(files: &[PathBuf]) -> Vec<String> {
    files.iter().map(|file| file.to_string_lossy().into_owned()).collect()
}

impl Candidate {
    fn detected(seen: &Seen) -> Self {
        let found = &seen.found;
        let device = Device {
            name: seen.name.clone(),
            kind: found.type_name.clone(),
            uuid: Some(found.id.clone()),
            files: texts(&found.files),
            cores: seen.cores.clone(),
            slice: found.parent.is_some(),
            attributes: found.attributes.iter().cloned().collect(),
            ..Device::default()
        };
        let entry =
            Entry { id: found.id.clone(), device, found: Some(found.clone()), absent: seen.gone, ..Entry::default() };
        Self { entry, type_stated: found.vendor.is_none(), ..Self::default() }
    }

    fn listed(name: &str, files: Vec<String>, absent: bool) -> Self {
        // Every MIG instance of a card starts with the card's file, and ends with one of its own.
        let slice = files.iter().any(|file| file.contains("nvidia-caps/"));
        let id = if slice { files.last() } else { files.first() }.cloned().unwrap_or_default();
        let device = Device { name: name.to_owned(), files, slice, ..Device::default() };
        Self { entry: Entry { id, device, absent, ..Entry::default() }, ..Self::default() }
    }

    /// What the line says holds over what was detected.
    fn amend(&mut self, line: &GresLine, cores: u32) {
        let device = &mut self.entry.device;
        if line.kind.is_some() {
            device.kind.clone_from(&line.kind);
            self.type_stated = true;
        }
        if !line.cores.is_empty() {
            device.cores = line.cores.iter().copied().filter(|core| *core < cores).collect();
        }
        self.links.clone_from(&line.links);
        self.set_flags(line.flags);
    }

    fn set_flags(&mut self, flags: GresFlags) {
        let named =
            [("explicit", flags.explicit), ("one_sharing", flags.one_sharing), ("all_sharing", flags.all_sharing)];
        self.entry.device.flags = named.into_iter().filter(|(_, set)| *set).map(|(name, _)| name.to_owned()).collect();
        self.entry.flags = flags;
    }

    /// A type in slurm.conf may be any part of a detected one.
    pub(super) fn fits(&self, spec: &GresSpec, exact: bool) -> bool {
        match (&spec.kind, &self.entry.device.kind) {
            (Some(wanted), Some(own)) if exact => own.eq_ignore_ascii_case(wanted),
            (Some(wanted), Some(own)) => {
                let wanted = wanted.to_ascii_lowercase();
                // A type that names only the card does not stand for its slices.
                let profile = self.entry.device.attributes.get("mig").and_then(|profile| profile.split('.').next());
                !self.type_stated && own.contains(&wanted) && profile.is_none_or(|profile| wanted.contains(profile))
            }
            _ => !exact,
        }
    }

    pub(super) fn take(&mut self, spec: &GresSpec) {
        self.taken = true;
        if spec.kind.is_some() || !self.type_stated {
            self.entry.device.kind.clone_from(&spec.kind);
        }
    }
}

/// Detected devices in their order, then those that only gres.conf lists in its order.
pub(super) fn gather(name: &str, lines: &[&GresLine], findings: &Findings, cores: u32) -> Vec<Candidate> {
    let mut pool: Vec<Candidate> =
        findings.seen.iter().filter(|seen| seen.name == name).map(Candidate::detected).collect();
    let nvidia_answers = findings.seen.iter().any(|seen| seen.found.vendor == Some(Vendor::Nvidia));
    for line in lines {
        let mut devices: Vec<Vec<String>> = texts(&line.files).into_iter().map(|file| vec![file]).collect();
        if !line.multiple_files.is_empty() {
            devices.push(texts(&line.multiple_files));
        }
        if devices.is_empty() {
            let of_its_type = |own: &&mut Candidate| match (&line.kind, &own.entry.device.kind) {
                (Some(wanted), Some(own)) => own.contains(&wanted.to_ascii_lowercase()),
                _ => true,
            };
            for candidate in pool.iter_mut().filter(of_its_type) {
                candidate.set_flags(line.flags);
            }
        }
        for files in devices {
            let same = |own: &Candidate| files.iter().all(|file| own.entry.device.files.contains(file));
            if !pool.iter().any(same) {
                let absent = nvidia_answers && files.iter().all(|file| file.contains("/nvidia"));
                pool.push(Candidate::listed(name, files.clone(), absent));
            }
            for candidate in pool.iter_mut().filter(|own| same(own)) {
                candidate.amend(line, cores);
            }
        }
    }
    pool
}

/// Stands for a device that slurm.conf counts and nothing else knows of.
pub(super) fn placeholder(spec: &GresSpec, position: usize, absent: bool) -> Candidate {
    let device = Device { name: spec.name.clone(), kind: spec.kind.clone(), ..Device::default() };
    let entry = Entry { id: format!("{}#{position}", spec.name), device, absent, ..Entry::default() };
    Candidate { entry, taken: true, ..Candidate::default() }
}

/// Those that were taken, with their links to each other.
pub(super) fn linked(pool: Vec<Candidate>) -> Vec<Entry> {
    let taken = || pool.iter().enumerate().filter(|(_, candidate)| candidate.taken);
    let entry = |(_, own): (usize, &Candidate)| {
        let detected = own.entry.found.as_ref().map_or(&[][..], |found| &found.links);
        let links = taken().map(|(position, other)| match own.links.get(position) {
            Some(stated) => u32::try_from(*stated).unwrap_or(0),
            None => detected.iter().find(|(id, _)| *id == other.entry.id).map_or(0, |(_, count)| *count),
        });
        let mut entry = own.entry.clone();
        if !own.links.is_empty() || !detected.is_empty() {
            entry.device.links = links.collect();
        }
        entry
    };
    taken().map(entry).collect()
}
