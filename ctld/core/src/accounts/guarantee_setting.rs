//! Reads `GuaranteedTRES`.

use proto::Refusal;
use proto::accounting::{TresName, parse_count};

use super::directory::Association;
use super::keys::Word;

impl Association {
    /// Like a limit, it keeps the counts that the word does not name.
    pub(super) fn set_guarantee(&mut self, word: Word) -> Result<(), Refusal> {
        if word.clears() {
            self.guarantee = Default::default();
            return Ok(());
        }
        if self.is_user() {
            return Err(word.bad("a guarantee belongs to an account, and not to a user"));
        }
        for item in word.items() {
            let expected = || word.bad("give NAME=COUNT pairs, such as gres/gpu:h100=32; -1 clears one");
            let (name, count) = item.split_once('=').ok_or_else(expected)?;
            let name = TresName::new(name);
            if !matches!(name, TresName::Cpu | TresName::Mem) && name.gres_name().is_none() {
                return Err(word.bad(format!("{name} cannot be guaranteed; cpu, mem and GRES such as gres/gpu can")));
            }
            if conf::units::is_unlimited(count.trim()) {
                self.guarantee.remove(&name);
            } else {
                let count = parse_count(&name, count).ok_or_else(|| word.bad(format!("\"{count}\" is not a count")))?;
                self.guarantee.set(name, count);
            }
        }
        Ok(())
    }
}
