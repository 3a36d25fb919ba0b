//! Tables of mounts as enroot reads them: an image's /etc/fstab, the files of mounts.d, and what hooks add.

use std::path::Path;

use proto::Environment;

use super::error::{Error, Result};
use super::mounts::{Mount, Source, unescape};
use super::variables::expand;

/// What a user namespace can mount anew.
const NEW_TYPES: [&str; 7] = ["tmpfs", "ramfs", "devpts", "mqueue", "proc", "sysfs", "overlay"];

pub struct Table<'a> {
    /// For errors.
    pub name: &'a str,
    /// What `${NAME}` stands for.
    pub variables: &'a Environment,
    /// Where a relative source counts from.
    pub work_dir: &'a Path,
    /// An image that was made from a machine lists that machine's disks, which are passed over.
    pub is_of_image: bool,
}

impl Table<'_> {
    pub fn parse(&self, text: &str) -> Result<Vec<Mount>> {
        let mut mounts = Vec::new();
        for (line, number) in text.lines().zip(1..) {
            let words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
            let fields: Vec<String> = words.map(|word| expand(word, self.variables)).collect();
            let fields: Vec<&str> = fields.iter().map(String::as_str).collect();
            let (source, target, kind, options) = match fields[..] {
                [] => continue,
                [source] => (source, source, "none", "bind"),
                [source, target] => (source, target, "none", "bind"),
                [source, target, kind] if NEW_TYPES.contains(&kind) || kind == "none" => (source, target, kind, ""),
                [source, target, options] => (source, target, "none", options),
                [source, target, kind, options, ..] => (source, target, kind, options),
            };
            let has = |option: &str| options.split(',').any(|word| word == option);
            let source = if has("noauto") {
                continue;
            } else if has("x-detach") {
                Source::Detach
            } else if NEW_TYPES.contains(&kind) && !(self.is_of_image && ["proc", "sysfs"].contains(&kind)) {
                Source::New(kind.to_owned())
            } else if source == "tmpfs" {
                Source::New(source.to_owned())
            } else if has("bind") || has("rbind") || kind == "none" {
                Source::Host(self.work_dir.join(unescape(source.as_bytes())))
            } else if self.is_of_image || has("nofail") {
                continue;
            } else {
                let cause = format!("a container cannot mount a file system of type {kind}; bind it from the host");
                return Err(Error::Malformed { place: format!("{}:{number}", self.name), cause });
            };
            mounts.push(Mount::new(source, unescape(target.as_bytes()), options));
        }
        Ok(mounts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str, is_of_image: bool) -> Result<Vec<Mount>> {
        let variables = Environment::from_iter([("HOME", "/home/a b")]);
        Table { name: "table", variables: &variables, work_dir: "/work".as_ref(), is_of_image }.parse(text)
    }

    #[test]
    fn short_lines_are_binds() {
        let text = "# comment\r\n/a\r\n${HOME}/x\t/with\\040blank # why\n./b /b ro\ntmpfs /t tmpfs size=1m 0 0\n";
        let expected = [
            Mount::same("/a", "bind"),
            Mount::bind("/home/a b/x", "/with blank", "bind"),
            Mount::bind("/work/b", "/b", "ro"),
            Mount::tmpfs("/t", "size=1m"),
        ];
        assert_eq!(parse(text, false).unwrap(), expected);
    }

    #[test]
    fn a_disk_is_passed_over_only_in_an_image() {
        let text = "\nLABEL=root / ext4 defaults 0 1\n";
        assert_eq!(parse(text, true).unwrap(), []);
        assert!(parse(text, false).unwrap_err().to_string().starts_with("table:2: "));
    }
}
