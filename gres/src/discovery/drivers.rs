//! Opens the back end that `AutoDetect` names.

use std::path::Path;
use std::sync::Arc;

use conf::AutoDetect;
use itertools::Itertools;

use crate::GPU;
use crate::backend::amd::Amd;
use crate::backend::intel::Intel;
use crate::backend::nvidia_proc::NvidiaProc;
use crate::backend::nvml::Nvml;
use crate::backend::{Backend, Error};
use crate::text::label;

/// An opened back end, with NVML where that checks and measures its cards.
pub struct Driver {
    pub backend: Arc<dyn Backend>,
    pub nvml: Option<Arc<Nvml>>,
}

/// Opens the back end that `AutoDetect` names. For `full`, that is the first which finds a GPU.
pub fn open(method: AutoDetect, root: &Path, nvml_library: Option<&Path>) -> Result<(AutoDetect, Driver), Error> {
    let plain = |backend: Arc<dyn Backend>| Ok((method, Driver { backend, nvml: None }));
    match method {
        AutoDetect::Off => Err(Error::Off),
        AutoDetect::Nvml => {
            let nvml = Arc::new(Nvml::load(nvml_library, root)?);
            Ok((method, Driver { backend: nvml.clone(), nvml: Some(nvml) }))
        }
        AutoDetect::Nvidia => {
            let has_cards = |nvml: &Nvml| nvml.card_count().is_ok_and(|count| count > 0);
            let nvml = Nvml::load(nvml_library, root).ok().filter(has_cards).map(Arc::new);
            Ok((method, Driver { backend: Arc::new(NvidiaProc(root.into())), nvml }))
        }
        AutoDetect::Rsmi => plain(Arc::new(Amd(root.into()))),
        AutoDetect::OneApi => plain(Arc::new(Intel::new(root))),
        AutoDetect::Full => [AutoDetect::Nvml, AutoDetect::Nvidia, AutoDetect::Rsmi, AutoDetect::OneApi]
            .into_iter()
            .filter_map(|method| open(method, root, nvml_library).ok())
            .find(|(_, driver)| driver.backend.fingerprint().is_ok_and(|found| !found.is_empty()))
            .ok_or(Error::NoGpu),
    }
}

/// The `AutoDetect` and the `Gres=` that describe a host's GPUs, if it has any.
pub fn probe(root: &Path) -> Option<(AutoDetect, String)> {
    let (method, driver) = open(AutoDetect::Full, root, None).ok()?;
    let found = driver.backend.fingerprint().ok()?;
    let names = found.iter().map(|found| label(GPU, found.type_name.as_deref())).collect_vec();
    let counts = names.iter().counts();
    Some((method, names.iter().unique().map(|name| format!("{name}:{}", counts[name])).join(",")))
}
