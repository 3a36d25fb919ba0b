//! Options whose value may be a request for the values that they take, as in `--gres=help`.

use proto::{Request, Response, query};

use super::jobs;
use crate::client::Client;
use crate::command::{Command, print};
use crate::failure::Failure;
use crate::options::Args;

const DESCRIBED: [&str; 6] = ["cpu-bind", "mem-bind", "gpu-bind", "gpu-freq", "hint", "distribution"];

/// Prints the answer if the command line asks such a question, and says whether it did.
pub(super) fn answer(command: &Command, args: &Args) -> Result<bool, Failure> {
    let asks = |name: &str| args.value(name).is_some_and(|value| value == "help" || value == "list");
    let described =
        command.grammar().options().find(|option| DESCRIBED.contains(&option.name()) && asks(option.name()));
    let text = match described {
        _ if asks("gres") => gres_names()?,
        _ if asks("mpi") => "MPI plugin types are...\n\tnone\n\tpmi2\n\tpmix\n".to_owned(),
        Some(option) => format!("--{}: {}\n", option.name(), option.help),
        None => return Ok(false),
    };
    print(text)?;
    Ok(true)
}

fn gres_names() -> Result<String, Failure> {
    let Response::Query(query::Reply::Config(config)) = Client::new()?.call(&Request::Query(query::Request::Config))?
    else {
        return Err(jobs::unexpected().into());
    };
    let types = config.settings.iter().filter(|(key, value)| key == "GresTypes" && value != "(null)");
    let names = types.flat_map(|(_, value)| value.split(',')).filter(|name| !name.is_empty());
    Ok(names.fold("Valid gres options are:\n".to_owned(), |text, name| text + name + "[[:type]:count]\n"))
}
