//! Reads `GuaranteedTRES`.

use proto::Refusal;
use proto::accounting::TresName;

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
        for item in word.tres_items() {
            let (name, operator, count) = item?;
            if !matches!(name, TresName::Cpu | TresName::Mem) && name.gres_name().is_none() {
                return Err(word.bad(format!("{name} cannot be guaranteed; cpu, mem and GRES such as gres/gpu can")));
            }
            word.edit_tres(&mut self.guarantee, name, operator, count)?;
        }
        Ok(())
    }
}
