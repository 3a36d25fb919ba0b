//! `sacctmgr show transactions` and `show event`. The controller picks the period, and the other conditions are
//! tried here.

mod conditions;
mod events;
mod transactions;

pub(super) use self::events::show_events;
pub(super) use self::transactions::show_transactions;
