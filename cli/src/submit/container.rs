//! The `--container-*` options, with pyxis's grammar and variables.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use conf::Invalid;
use conf::image_name::Name;
use proto::container::{Container, Mount, NameMode, Namespace};
use proto::{Batch, Bytes, Environment};

use super::chosen::{Choice, Chosen, Source};
use super::container_variables::{SWITCHES, WITH_VALUES, inherited_name};
use crate::failure::{self, Failure};

/// It becomes part of a folder's name.
const LONGEST_NAME: usize = 200;

/// The container of an srun that is run from `submit_dir`, if it has one.
pub(super) fn of_step(chosen: &Chosen, submit_dir: &Path) -> Result<Option<Box<Container>>, Failure> {
    let Some(mut container) = of_script(chosen, submit_dir)? else {
        for choice in chosen.in_force().filter(|choice| is_of_containers(choice) && !choice.is_variable()) {
            let name = choice.given.name;
            failure::warn(format!("--{name} has no effect without --container-image or --container-name"));
        }
        return Ok(None);
    };
    container.show_progress = io::stderr().is_terminal() && !chosen.has("quiet");
    Ok(Some(container))
}

/// The same for a batch script. If that has none, the other options still hold for its steps.
pub(super) fn of_script(chosen: &Chosen, submit_dir: &Path) -> Result<Option<Box<Container>>, Failure> {
    let container = read(chosen, submit_dir)?;
    if container.image.is_none() && container.name.is_none() {
        return Ok(None);
    }
    for item in container.kept_variables.iter().filter(|item| item.contains('=')) {
        failure::warn(format!("--container-env={item} has no effect: it takes names, and --export sets values"));
    }
    Ok(Some(Box::new(container)))
}

/// For a job of the REST API, which is read in the controller and so warns of nothing.
pub(super) fn describe(chosen: &Chosen, work_dir: &Path, batch: &mut Batch) -> Result<(), Failure> {
    let container = read(chosen, work_dir)?;
    let mut variables = Environment::default();
    pass_to_steps(chosen, &mut variables);
    if container.image.is_some() || container.name.is_some() {
        pass_from_script(&container, work_dir, &mut variables);
        batch.container = Some(Box::new(container));
    }
    batch.environment.extend(variables.entries());
    Ok(())
}

/// Refuses options that are ill-formed or contradict each other.
pub(super) fn read(chosen: &Chosen, submit_dir: &Path) -> Result<Container, Failure> {
    let (name, mode) = name(chosen)?;
    let save = single(chosen, "container-save")?;
    if let Some(choice) = chosen.get("container-save").filter(|choice| value(choice).ends_with(b"/")) {
        return Err(choice.invalid("a file is expected, and this names a folder"));
    }
    let image = single(chosen, "container-image")?;
    if let Some((image, choice)) = image.as_ref().zip(chosen.get("container-image")) {
        Name::parse(image.as_os_str(), submit_dir).map_err(|cause| choice.invalid(cause))?;
    }
    Ok(Container {
        image,
        name,
        mode,
        mounts: list(chosen, "container-mounts", mount)?,
        work_dir: single(chosen, "container-workdir")?,
        save: save.map(|file| submit_dir.join(file.as_path()).into()),
        mount_home: switch(chosen, "container-mount-home", "no-container-mount-home")?,
        remap_root: switch(chosen, "container-remap-root", "no-container-remap-root")?,
        writable: switch(chosen, "container-writable", "container-readonly")?,
        entrypoint: switch(chosen, "container-entrypoint", "no-container-entrypoint")?,
        entrypoint_log: chosen.has("container-entrypoint-log"),
        kept_variables: list(chosen, "container-env", |name| Ok(String::from_utf8_lossy(name).into_owned()))?,
        unshare: list(chosen, "container-unshare", namespace)?,
        ..Container::default()
    })
}

fn is_of_containers(choice: &Choice) -> bool {
    choice.given.name.trim_start_matches("no-").starts_with("container-")
}

fn value(choice: &Choice) -> &[u8] {
    choice.given.value.as_deref().unwrap_or_default().as_bytes()
}

/// Every use of these options that was written for this command, else the strongest variable.
fn uses<'a>(chosen: &'a Chosen, names: &'a [&'a str]) -> Vec<&'a Choice> {
    let all = names.iter().flat_map(|name| chosen.all(name));
    let typed: Vec<&Choice> = all.filter(|choice| !choice.is_variable()).collect();
    if typed.is_empty() { chosen.last_of(names).into_iter().collect() } else { typed }
}

fn single(chosen: &Chosen, name: &str) -> Result<Option<Bytes>, Failure> {
    let names = [name];
    let uses = uses(chosen, &names);
    let Some(first) = uses.first() else { return Ok(None) };
    for choice in &uses {
        if value(choice).is_empty() {
            return Err(choice.invalid("the value is empty"));
        }
        if value(choice) != value(first) {
            let cause = format!("{} gives {} already; keep one", first.source, first.given.text());
            return Err(choice.refuse(format!("--{name} is given twice"), cause));
        }
    }
    Ok(Some(value(first).into()))
}

fn switch(chosen: &Chosen, on: &str, off: &str) -> Result<Option<bool>, Failure> {
    let names = [on, off];
    match uses(chosen, &names)[..] {
        [first, .., last] if first.given.name != last.given.name => {
            Err(last.refuse(format!("--{on} and --{off} are mutually exclusive."), "keep one"))
        }
        [first, ..] => Ok(Some(first.given.name == on)),
        [] => Ok(None),
    }
}

/// The items of all uses, each once.
fn list<T: PartialEq>(chosen: &Chosen, name: &str, parse: fn(&[u8]) -> Result<T, Invalid>) -> Result<Vec<T>, Failure> {
    const MOST_ITEMS: usize = 4096;
    let mut items = Vec::new();
    for choice in uses(chosen, &[name]) {
        for text in value(choice).split(|&byte| byte == b',') {
            if text.is_empty() {
                return Err(choice.invalid("the list has an empty item"));
            }
            let item = parse(text).map_err(|cause| choice.invalid(cause))?;
            if !items.contains(&item) {
                items.push(item);
            }
            if items.len() > MOST_ITEMS {
                return Err(choice.invalid(format!("the list has more than {MOST_ITEMS} items")));
            }
        }
    }
    Ok(items)
}

fn name(chosen: &Chosen) -> Result<(Option<String>, NameMode), Failure> {
    let option = ["container-name"];
    let uses = uses(chosen, &option);
    let Some(text) = single(chosen, option[0])? else { return Ok((None, NameMode::Auto)) };
    let (text, choice) = (text.lossy(), uses[0]);
    let (name, mode) = text.split_once(':').unwrap_or((&text, "auto"));
    if text.contains(':') && uses.len() > 1 {
        return Err(choice.refuse("--container-name is given twice", "with a mode it may be given only once"));
    }
    if name.is_empty() || name.len() > LONGEST_NAME || name.contains('/') {
        return Err(choice.invalid(format!("a name has 1 to {LONGEST_NAME} bytes, and no slash")));
    }
    let mode = mode.parse().map_err(|_| choice.invalid(format!("\"{mode}\" is not auto, create, exec or no_exec")))?;
    // The job's name for its own image would hide the one that this step asks for.
    let is_from_job = |choice: &Choice| choice.source == Source::Variable(inherited_name(choice.given.name));
    let replaces_image = chosen.all("container-image").any(|image| {
        is_from_job(image) && chosen.typed(&["container-image"]).is_some_and(|own| value(own) != value(image))
    });
    if is_from_job(choice) && replaces_image {
        return Ok((None, NameMode::Auto));
    }
    Ok((Some(name.to_owned()), mode))
}

fn mount(item: &[u8]) -> Result<Mount, Invalid> {
    let refuse = |cause: &str| Err(Invalid(format!("\"{}\": {cause}", String::from_utf8_lossy(item))));
    let is_path = |text: &[u8]| text.starts_with(b"/") || text.starts_with(b".");
    let mut parts = item.splitn(3, |&byte| byte == b':');
    let source = parts.next().unwrap_or_default();
    let target = parts.next();
    let flags: Vec<String> = match parts.next() {
        Some(flags) => String::from_utf8_lossy(flags).split('+').map(str::to_owned).collect(),
        None => Vec::new(),
    };
    if !is_path(source) && source != b"tmpfs" && source != b"umount" {
        return refuse("the source must start with / or ./, or be tmpfs or umount");
    }
    if !is_path(target.unwrap_or(source)) {
        return refuse("the target must start with / or ./");
    }
    if flags.iter().any(String::is_empty) {
        return refuse("a flag is empty");
    }
    Ok(Mount { source: source.into(), target: target.map(Bytes::from), flags })
}

fn namespace(word: &[u8]) -> Result<Namespace, Invalid> {
    let word = String::from_utf8_lossy(word);
    word.parse().map_err(|_| Invalid(format!("\"{word}\" is not net, ipc or uts")))
}

/// Sets the variables by which salloc's or sbatch's options reach the sruns inside the job.
pub(super) fn pass_to_steps(chosen: &Chosen, variables: &mut Environment) {
    for name in WITH_VALUES {
        let names = [name];
        let mut values: Vec<&[u8]> = uses(chosen, &names).into_iter().map(value).collect();
        values.dedup();
        if !values.is_empty() {
            variables.set(inherited_name(name), OsStr::from_bytes(&values.join(&b',')));
        }
    }
    for (_, on, off) in SWITCHES {
        if let Some(choice) = chosen.last_of(&[on, off]) {
            variables.set(inherited_name(choice.given.name), "(null)");
        }
    }
}

/// A script in a container runs srun from a folder of the image, so its steps get the job's paths in full. They may
/// find the script's container there already, and only the script saves it.
pub(super) fn pass_from_script(container: &Container, work_dir: &Path, variables: &mut Environment) {
    let in_full = |path: &Bytes| match Name::parse(path.as_os_str(), work_dir) {
        Ok(Name::File(file)) => file.into_os_string(),
        _ => path.as_os_str().to_owned(),
    };
    if let Some(image) = &container.image {
        variables.set(inherited_name("container-image"), in_full(image));
    }
    if let Some(name) = &container.name {
        variables.set(inherited_name("container-name"), name);
    }
    let mut mounts = Vec::new();
    for mount in &container.mounts {
        let mut parts = vec![in_full(&mount.source), mount.target.as_ref().unwrap_or(&mount.source).as_os_str().into()];
        if !mount.flags.is_empty() {
            parts.push(OsString::from(mount.flags.join("+")));
        }
        mounts.push(parts.join(OsStr::new(":")));
    }
    if !mounts.is_empty() {
        variables.set(inherited_name("container-mounts"), mounts.join(OsStr::new(",")));
    }
    variables.remove(inherited_name("container-save"));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::submit::chosen::tests::chosen;

    fn container(variables: &[(&str, &str)], line: &str) -> Result<Container, String> {
        read(&chosen("", variables, line).unwrap(), Path::new("/from")).map_err(|failure| failure.to_string())
    }

    #[test]
    fn repeated_lists_add_up_and_replace_a_variable() {
        let variables = [("PYXIS_CONTAINER_ENV", "OLD"), ("PYXIS_CONTAINER_UNSHARE", "uts,ipc")];
        let line =
            "--container-env=A,B --container-env=B,C --container-mounts=/a:/b:ro+rprivate --container-mounts=./c";
        let read = container(&variables, line).unwrap();
        assert_eq!(read.kept_variables, ["A", "B", "C"]);
        assert_eq!(read.unshare, [Namespace::Uts, Namespace::Ipc]);
        assert_eq!((read.mounts[0].flags.len(), read.mounts[1].target.clone()), (2, None));
    }

    #[test]
    fn a_switchs_variable_says_yes_no_or_nothing() {
        for (text, expected) in [("y", Some(true)), ("0", Some(false)), ("false", Some(false)), ("2", None), ("", None)]
        {
            assert_eq!(container(&[("PYXIS_CONTAINER_REMAP_ROOT", text)], "").unwrap().remap_root, expected, "{text}");
        }
        assert_eq!(container(&[("PYXIS_CONTAINER_READONLY", "no")], "").unwrap().writable, Some(true));
        assert_eq!(
            container(&[("PYXIS_CONTAINER_WRITABLE", "1")], "--container-readonly").unwrap().writable,
            Some(false)
        );
    }

    #[test]
    fn what_is_ill_formed_is_refused_with_its_cause() {
        for (line, cause) in [
            ("--container-image=", "empty"),
            ("--container-image=Images/train", "a file starts with / or ./"),
            ("--container-workdir=/a --container-workdir=/b", "given twice"),
            ("--container-name=a:exec --container-name=a:exec", "only once"),
            ("--container-name=../a", "no slash"),
            ("--container-name=a:", "is not auto"),
            ("--container-mounts=tmpfs", "the target"),
            ("--container-mounts=/a:/b:ro+", "a flag is empty"),
            ("--container-env=A,", "empty item"),
            ("--container-unshare=pid", "is not net"),
            ("--no-container-entrypoint --container-entrypoint", "mutually exclusive"),
        ] {
            assert!(container(&[], line).unwrap_err().contains(cause), "{line}");
        }
        let read = container(&[], "--container-name=a --container-name=a --container-save=x").unwrap();
        assert_eq!((read.name.as_deref(), read.save), (Some("a"), Some("/from/x".into())));
    }
}
