//! `MCSPlugin` and `MCSParameters`: the security labels that keep groups of users apart.

use crate::error::invalid;
use crate::units::{choose, items, spellings};
use crate::values::{Values, plugin};
use crate::{Error, Invalid};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mcs {
    pub plugin: McsPlugin,
    /// Every job gets a label, whether or not it asks for one.
    pub enforced: bool,
    pub select: McsSelect,
    /// `PrivateData=jobs` and `nodes` show users what bears a label of theirs.
    pub private_data: bool,
    /// The groups that `mcs/group` takes as labels. A user's default is the first that they are in.
    pub groups: Vec<String>,
}

/// What a label names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumMessage, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum McsPlugin {
    #[default]
    #[strum(serialize = "", serialize = "none")]
    None,
    Account,
    Group,
    User,
    /// Whatever the user says.
    Label,
}

/// Which labelled jobs keep their nodes for their label.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum McsSelect {
    Never,
    /// Those with `--exclusive=mcs`.
    #[default]
    OnDemand,
    Always,
}

impl Mcs {
    pub(crate) fn read(values: &mut Values) -> Result<Self, Error> {
        let plugin = values.parse("MCSPlugin", |text| choose(plugin(text), &spellings::<McsPlugin>()))?;
        if plugin == McsPlugin::None {
            if values.optional("MCSParameters").is_some() {
                values.warn("MCSParameters", "MCSParameters has no effect without an MCSPlugin");
            }
            return Ok(Self::default());
        }
        let mcs = values.parse("MCSParameters", |text| Self::parse(plugin, text))?;
        if plugin == McsPlugin::Group && mcs.groups.is_empty() {
            let text = "mcs/group has no labels until MCSParameters lists groups, as in enforced,select:lab|staff";
            values.warn("MCSPlugin", text);
        }
        if plugin != McsPlugin::Group && !mcs.groups.is_empty() {
            values.warn("MCSParameters", "only mcs/group reads what follows the colon");
        }
        Ok(mcs)
    }

    fn parse(plugin: McsPlugin, text: &str) -> Result<Self, Invalid> {
        const WORDS: &str = "ondemand, enforced, noselect, select, ondemandselect or privatedata";
        let (words, groups) = text.split_once(':').unwrap_or((text, ""));
        let groups = groups.split('|').map(str::trim).filter(|group| !group.is_empty());
        let mut mcs = Self { plugin, groups: groups.map(str::to_owned).collect(), ..Self::default() };
        for word in items(words) {
            match word.to_ascii_lowercase().as_str() {
                "ondemand" => mcs.enforced = false,
                "enforced" => mcs.enforced = true,
                "noselect" => mcs.select = McsSelect::Never,
                "ondemandselect" => mcs.select = McsSelect::OnDemand,
                "select" => mcs.select = McsSelect::Always,
                "privatedata" => mcs.private_data = true,
                _ => return Err(invalid!("\"{word}\" is not {WORDS}")),
            }
        }
        Ok(mcs)
    }
}
