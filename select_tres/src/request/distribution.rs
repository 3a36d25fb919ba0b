//! `--distribution`.

use gres::Invalid;

/// How ranks are dealt to nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Ranks {
    #[default]
    Block,
    /// So many to each node in turn; `cyclic` is one.
    Plane(u32),
    /// As the node list says.
    Arbitrary,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Distribution {
    pub ranks: Ranks,
    /// Whether tasks fill one socket before the next.
    pub block_sockets: Option<bool>,
    /// Whether tasks fill one node before the next, where the nodes have room to spare.
    pub pack: Option<bool>,
}

impl Distribution {
    pub fn parse(text: Option<&str>) -> Result<Self, Invalid> {
        let Some(text) = text else { return Ok(Self::default()) };
        Self::read(&text.to_ascii_lowercase()).ok_or_else(|| {
            let form = "block, cyclic, plane=N or arbitrary, then [:block|cyclic|fcyclic] and [,Pack|NoPack]";
            Invalid::new("Invalid --distribution specification", format!("'{}' is not {form}", text.escape_debug()))
        })
    }

    fn read(text: &str) -> Option<Self> {
        let mut found = Self::default();
        for part in text.split(',').map(str::trim) {
            if let "pack" | "nopack" = part {
                found.pack = Some(part == "pack");
                continue;
            }
            let mut levels = part.split(':');
            found.ranks = match levels.next()? {
                "*" | "block" => Ranks::Block,
                "cyclic" => Ranks::Plane(1),
                "arbitrary" | "hostfile" => Ranks::Arbitrary,
                other => Ranks::Plane(other.strip_prefix("plane=")?.parse().ok().filter(|size| *size > 0)?),
            };
            let within = |level| match level {
                "*" => Some(None),
                "block" => Some(Some(true)),
                "cyclic" | "fcyclic" => Some(Some(false)),
                _ => None,
            };
            let inner: Vec<Option<bool>> = levels.map(within).collect::<Option<_>>()?;
            if inner.len() > 2 {
                return None;
            }
            found.block_sockets = inner.first().copied().flatten();
        }
        Some(found)
    }
}
