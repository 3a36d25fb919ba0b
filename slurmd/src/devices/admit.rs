//! Making a step's devices ready, and working out its grant.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gres::discovery::{Entry, Merged};
use gres::{Binding, GPU, GpuBind, MPS, SHARD, TILE};
use itertools::Itertools;
use proto::node::{DeviceShare, JobOnNode, Share, StartStep};
use proto::{Environment, StepId};

use super::error::Error;
use super::grant::{DeviceNumber, Gpu, Grant, variables_of};
use super::ledger::{JobRecord, StepRecord};
use super::meter::Meter;
use super::mps::{Mps, PIPE_VARIABLE};
use super::source::{Key, Source};
use super::tracker::Tracker;
use super::{health, sampling, tuning};

const PERCENTAGE: &str = "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE";
const MEMORY_LIMIT: &str = "CUDA_MPS_PINNED_DEVICE_MEM_LIMIT";

/// A share of a device, with the device.
type Held<'a> = (&'a DeviceShare, &'a Entry);

fn resolve<'a>(merged: &'a Merged, share: &'a Share) -> Result<Vec<Held<'a>>, Error> {
    let entry = |share: &'a DeviceShare| match merged.entries.get(share.device as usize) {
        Some(entry) => Ok((share, entry)),
        None => Err(Error::NoSuchDevice { place: share.device, count: merged.entries.len() }),
    };
    let mut held: Vec<Held> = share.devices.iter().map(entry).collect::<Result<_, _>>()?;
    held.sort_by_key(|(share, _)| share.device);
    Ok(held)
}

/// The part of a device that a share is, unless it is the whole.
fn part(share: &DeviceShare) -> Option<f64> {
    (share.units < share.capacity).then(|| share.units as f64 / share.capacity as f64)
}

/// Behind a fence a runtime finds only the step's GPUs, and counts those from zero.
fn gpus(merged: &Merged, held: &[Held], fenced: bool) -> Vec<Gpu> {
    let index =
        |place: u32| merged.entries.iter().take(place as usize).filter(|entry| entry.device.is_gpu()).count() as u32;
    let ordinal = |(share, entry): &Held| entry.found.as_ref().map_or(index(share.device), |found| found.ordinal);
    let held: Vec<Held> = held.iter().copied().filter(|(_, entry)| entry.device.is_gpu()).collect();
    // CUDA has no dependable number for a card that it finds beside MIG instances.
    let beside_slices = if fenced {
        held.iter().any(|(_, entry)| entry.device.slice)
    } else {
        merged.entries.iter().any(|entry| entry.device.slice)
    };
    let gpu = |own @ (share, entry): &Held| {
        let before = held.iter().filter(|other| (ordinal(other), other.0.device) < (ordinal(own), share.device));
        let tile_count = entry.device.units(TILE).map_or(0, |count| count.min(64) as u32);
        Gpu {
            place: share.device,
            index: index(share.device),
            position: if fenced { before.count() as u32 } else { ordinal(own) },
            uuid: if beside_slices || entry.flags.env_uuid { entry.uuid().map(str::to_owned) } else { None },
            cores: entry.device.cores.clone(),
            variables: variables_of(entry).into_iter().map(str::to_owned).collect(),
            tile_count,
            tiles: if share.tiles.is_empty() { (0..tile_count).collect() } else { share.tiles.clone() },
        }
    };
    held.iter().map(gpu).collect()
}

fn indexes(gpus: &[Gpu]) -> Option<String> {
    (!gpus.is_empty()).then(|| gpus.iter().map(|gpu| gpu.index).join(","))
}

/// The GPUs, and Slurm's variables for them. Whatever was inherited about other GPUs is removed.
fn plain_grant(merged: &Merged, held: &[Held], fenced: bool, list_name: &str) -> Grant {
    let mut grant = Grant { gpus: gpus(merged, held, fenced), ..Grant::default() };
    let all_gpus = || merged.entries.iter().filter(|entry| entry.device.is_gpu());
    let mut stale: BTreeSet<&str> = all_gpus().flat_map(variables_of).collect();
    if all_gpus().any(|entry| entry.device.units(MPS).is_some()) {
        stale.extend([PERCENTAGE, MEMORY_LIMIT]);
    }
    let shards: u64 = held.iter().filter(|(share, _)| share.name == SHARD).map(|(share, _)| share.units).sum();
    let percentages = held.iter().filter(|(share, _)| share.name == MPS);
    let percentage =
        percentages.map(|(share, _)| (share.units.saturating_mul(100) / share.capacity.max(1)).max(1)).min();
    let counted = |count: u64| (count > 0).then(|| count.to_string());
    let own = [
        (list_name, indexes(&grant.gpus)),
        ("SLURM_GPUS_ON_NODE", counted(grant.gpus.len() as u64)),
        ("SLURM_SHARDS_ON_NODE", counted(shards)),
    ];
    let variables =
        stale.into_iter().map(|name| (name, None)).chain(own).chain(percentage.map(|own| (PERCENTAGE, counted(own))));
    grant.variables = variables.map(|(name, value)| (name.to_owned(), value)).collect();
    grant
}

pub(super) fn hook_environment(tracker: &Tracker, job: &JobOnNode) -> Environment {
    let merged = tracker.state().merged.clone();
    let held = resolve(&merged, &job.share).unwrap_or_default();
    let mut environment = Environment::default();
    plain_grant(&merged, &held, false, "SLURM_JOB_GPUS").set_variables(&[], &mut environment);
    environment
}

pub(super) fn admit(tracker: &Tracker, mps: &Mps, start: &StartStep) -> Result<Grant, Error> {
    tracker.state().busy_cpus.insert(start.job.key, start.job.share.cpus.len());
    let merged = tracker.state().merged.clone();
    let of_job = resolve(&merged, &start.job.share)?;
    let held = resolve(&merged, &start.share)?;
    let fenced = tracker.config.cgroup.constrain_devices;
    let script = !matches!(start.step.step, StepId::Number(_));
    let mut grant = plain_grant(&merged, &held, fenced, if script { "SLURM_JOB_GPUS" } else { "SLURM_STEP_GPUS" });
    if script {
        grant.corrections.push(("SLURM_STEP_GPUS".into(), None));
    } else {
        grant.corrections.push(("SLURM_JOB_GPUS".into(), indexes(&gpus(&merged, &of_job, false))));
        if let Some(Ok(bind)) = start.gpu_bind.as_deref().map(GpuBind::parse) {
            grant.binds_closest = bind.binding == Binding::Closest;
            grant.verbose = bind.verbose;
        }
    }
    let mut allowed = Vec::new();
    if !of_job.is_empty() {
        record_step(tracker, start, &of_job, &held)?;
        allowed = reserve(tracker, start, &held, &mut grant)?;
        share_by_mps(tracker, mps, &held, &mut grant)?;
        let whole: Vec<_> = held.iter().map(|(share, entry)| (*entry, share.name == GPU)).collect();
        grant.notes.extend(tuning::tune(tracker, start, &whole));
    }
    if fenced {
        allowed.extend(held.iter().flat_map(|(_, entry)| &entry.device.files).map(PathBuf::from));
        grant.denied = fence(tracker, &merged, &allowed);
    }
    Ok(grant)
}

/// Records the job and the step, checks the devices that are new to the job, and starts the step's meters.
fn record_step(tracker: &Tracker, start: &StartStep, of_job: &[Held], held: &[Held]) -> Result<(), Error> {
    let devices: Vec<_> = of_job.iter().map(|(share, entry)| (Key::of(entry), share.name.clone())).collect();
    let mut unchecked: Vec<Key> = devices.iter().map(|(key, _)| key.clone()).collect();
    if let Some(job) = tracker.state().ledger.job(start.job.key) {
        unchecked.retain(|key| !job.holds(key));
    }
    if !unchecked.is_empty() {
        health::check_files(tracker);
        health::check_devices(tracker, &unchecked);
    }
    let mut state = tracker.state();
    for (_, entry) in held {
        // A warning spares the jobs that have the card, but this one could not even begin on it.
        let cannot_begin = unchecked.contains(&Key::of(entry)) && tracker.is_unusable(&state, entry);
        if let Some(fault) = tracker.fault(&state, entry)
            && (fault.failed || cannot_begin)
        {
            return Err(Error::Failed { name: entry.device.name.clone(), id: entry.id.clone(), fault: fault.text });
        }
    }
    match state.ledger.job(start.job.key) {
        // A failed GPU of the job may have been swapped for another.
        Some(job) => job.devices = devices,
        None => state.ledger.jobs.push(JobRecord { key: start.job.key, devices, ..JobRecord::default() }),
    }
    let meter = |(share, entry): &Held| {
        Meter::new(Key::of(entry), share.device, part(share), share.memory_mb.or(entry.device.memory_mb))
    };
    let meters: Vec<Meter> = held.iter().filter(|(_, entry)| entry.found.is_some()).map(meter).collect();
    let keys: Vec<Key> = meters.iter().map(|meter| meter.key.clone()).collect();
    state.ledger.steps.retain(|step| step.key != start.step);
    state.ledger.steps.push(StepRecord { key: start.step, meters, ..StepRecord::default() });
    drop(state);
    sampling::sample_devices(tracker, &keys);
    Ok(())
}

/// Asks each plugin for the step's devices, and gives the further files that they allow it.
fn reserve(tracker: &Tracker, start: &StartStep, held: &[Held], grant: &mut Grant) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for (place, source) in tracker.sources.iter().enumerate() {
        let Source::Plugin(plugin) = source else { continue };
        let keys = held.iter().map(|(_, entry)| Key::of(entry));
        let keys: Vec<Key> = keys.filter(|key| tracker.source_of(&tracker.state(), key) == Some(place)).collect();
        if keys.is_empty() {
            continue;
        }
        let ids: Vec<String> = keys.iter().map(|key| key.id.clone()).collect();
        let reservation = plugin.reserve(&ids, start.job.key.job, start.job.uid).map_err(Error::Plugin);
        let reservation = reservation.inspect_err(|cause| health::refuse(tracker, keys, cause))?;
        grant.variables.extend(reservation.environment.into_iter().map(|(name, value)| (name, Some(value))));
        files.extend(reservation.files);
    }
    Ok(files)
}

fn share_by_mps(tracker: &Tracker, mps: &Mps, held: &[Held], grant: &mut Grant) -> Result<(), Error> {
    if mps.is_in_use() {
        grant.variables.push((PIPE_VARIABLE.into(), None));
    }
    let by_mps: Vec<&Held> = held.iter().filter(|(share, _)| share.name == MPS).collect();
    let ([(share, entry)], [gpu]) = (&by_mps[..], &mut grant.gpus[..]) else {
        let note = "warning: a process can reach one MPS daemon, so shares of several GPUs run without MPS";
        if !by_mps.is_empty() && mps.is_in_use() {
            grant.notes.push(note.to_owned());
        }
        return Ok(());
    };
    let started =
        mps.start(tracker, entry, gpu.index).inspect_err(|cause| health::refuse(tracker, [Key::of(entry)], cause));
    let Some(control) = started? else { return Ok(()) };
    // The daemon's clients find only its GPU.
    gpu.position = 0;
    let in_proportion = || Some((entry.device.memory_mb? as f64 * part(share)?) as u64);
    let limit = share.memory_mb.or_else(in_proportion).map(|megabytes| format!("0={}M", megabytes.max(1)));
    let pipes = control.pipes().to_string_lossy().into_owned();
    grant.variables.extend([(PIPE_VARIABLE.into(), Some(pipes)), (MEMORY_LIMIT.into(), limit)]);
    grant.mps = Some(control);
    Ok(())
}

/// Every device file but these. MIG instances share their card's file, so files are compared and not devices.
fn fence(tracker: &Tracker, merged: &Merged, allowed: &[PathBuf]) -> Vec<DeviceNumber> {
    let common: Vec<PathBuf> = tracker.state().listings.iter().flat_map(|listing| listing.files.clone()).collect();
    let own = merged.entries.iter().flat_map(|entry| &entry.device.files).map(Path::new);
    let all = own.chain(merged.spare_files.iter().chain(&common).map(PathBuf::as_path));
    let all: BTreeSet<DeviceNumber> = all.filter_map(DeviceNumber::of).collect();
    all.difference(&allowed.iter().filter_map(|file| DeviceNumber::of(file)).collect()).copied().collect()
}
