//! The driver helper: the process that holds the driver open for slurmd, and answers each call on a thread of its own.

use std::io::{self, BufRead, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use gres::backend::nvml::Condition;
use gres::backend::{Backend, Error, Fault};
use gres::discovery::{self, Driver};
use serde::Serialize;

use super::protocol::{self, Call, Message, Opened, Outcome, Request, Settings};

/// How long calls that hang may keep the helper once slurmd has gone.
const LAST_SECONDS: u32 = 3;

/// Serves the socket that is its standard input, until that closes.
pub fn serve_driver() -> u8 {
    service::log::start("driver helper");
    match io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from) {
        Ok(socket) => {
            serve(&socket);
            0
        }
        Err(error) => {
            tracing::error!("there is no socket to serve: {error}");
            1
        }
    }
}

fn serve(socket: &UnixStream) {
    let turn = Mutex::new(());
    let send = &|message: Message| {
        let _turn = turn.lock().unwrap_or_else(PoisonError::into_inner);
        // If slurmd has gone, the requests end too.
        let _ = protocol::send(socket, &message);
    };
    let lines = BufReader::new(socket).lines().map_while(Result::ok);
    let mut requests = lines.map_while(|line| serde_json::from_str::<Request>(&line).ok());
    let Some(Request { serial, call: Call::Open(settings), .. }) = requests.next() else { return };
    let (opened, driver) = match open(&settings) {
        Ok(both) => both,
        Err(error) => return send(Message::Reply { serial, outcome: Outcome::Failed(error.to_string()) }),
    };
    send(Message::Reply { serial, outcome: done(opened) });

    let is_serving = AtomicBool::new(true);
    std::thread::scope(|scope| {
        let (driver, settings, is_serving) = (&driver, &settings, &is_serving);
        if let Some(nvml) = &driver.nvml {
            scope.spawn(move || {
                let go_on = || is_serving.load(Ordering::Relaxed);
                if let Err(cause) = nvml.watch_xids(&go_on, &|xid| send(Message::Xid(xid))) {
                    tracing::warn!("NVML does not announce Xids: {cause}");
                }
            });
        }
        for Request { serial, device, call } in requests {
            scope.spawn(move || {
                let outcome = answer(driver, settings, &device, call);
                let outcome = outcome.unwrap_or_else(|error| Outcome::Failed(error.to_string()));
                send(Message::Reply { serial, outcome });
            });
        }
        is_serving.store(false, Ordering::Relaxed);
        nix::unistd::alarm::set(LAST_SECONDS);
    });
}

fn open(settings: &Settings) -> Result<(Opened, Driver), Error> {
    let (method, driver) = discovery::open(settings.method, &settings.root, settings.library.as_deref())?;
    if let Some(nvml) = &driver.nvml {
        nvml.attach()?;
    }
    Ok((Opened { method, has_nvml: driver.nvml.is_some() }, driver))
}

fn done(value: impl Serialize) -> Outcome {
    serde_json::to_value(value).map_or_else(|error| Outcome::Failed(error.to_string()), Outcome::Done)
}

fn answer(driver: &Driver, settings: &Settings, id: &str, call: Call) -> Result<Outcome, Error> {
    let nvml = || driver.nvml.as_deref().ok_or(Error::NoNvml);
    let measuring: &dyn Backend = match &driver.nvml {
        Some(nvml) => nvml.as_ref(),
        None => driver.backend.as_ref(),
    };
    Ok(match call {
        Call::Open(_) => Outcome::Failed("the driver is open already".into()),
        Call::Fingerprint => done(driver.backend.fingerprint()?),
        Call::Check => {
            let mut condition = nvml().map_or_else(|_| Condition::from(measuring.fault(id)), |nvml| nvml.examine(id));
            if let Some(limit) = settings.max_temperature
                && measuring.stats(id).celsius.is_some_and(|celsius| celsius >= limit)
            {
                let hot = Fault::warning(format!("overheating: at the site's limit of {limit} C"));
                condition.fault = Fault::worst(condition.fault.into_iter().chain([hot]));
            }
            done(condition)
        }
        Call::Stats => done(measuring.stats(id)),
        Call::MemoryClocks => done(nvml()?.memory_clocks(id)?),
        Call::GraphicsClocks { memory_mhz } => done(nvml()?.graphics_clocks(id, memory_mhz)?),
        Call::SetClocks(clocks) => done(nvml()?.set_clocks(id, clocks)?),
        Call::ResetClocks(clocks) => nvml()?.reset_clocks(id, clocks).map(done)?,
        Call::PowerLimit => done(nvml()?.power_limit(id)?),
        Call::SetPowerLimit { milliwatts } => nvml()?.set_power_limit(id, milliwatts).map(done)?,
    })
}
