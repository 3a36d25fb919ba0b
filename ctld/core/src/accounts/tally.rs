//! What each account has used, borrowed and lent over a time.
//!
//! Borrowers count as taking first what is promised to nobody. The rest is lent by the accounts that use less than their
//! shares, each in proportion to what it leaves unused.

use std::collections::BTreeMap;

use proto::Time;
use proto::accounting::{Amount, QuotaRow, Tres, TresName};

use super::guarantees::{Guaranteed, Guarantees};

/// From this time on an account uses so much more, or less.
struct Step {
    time: Time,
    row: usize,
    change: f64,
}

#[derive(Default)]
struct Row {
    guarantee: u64,
    share: f64,
    /// What it has used since `since`, when [`Sweep::lent_part`] was `lent_part`.
    uses: f64,
    since: Time,
    lent_part: f64,
    used: f64,
    borrowed: f64,
    lent: f64,
}

/// The accounts' use of one TRES.
#[derive(Default)]
struct Sweep {
    by_account: BTreeMap<String, usize>,
    rows: Vec<Row>,
    steps: Vec<Step>,
    /// The sum over time of the part of the unused shares that was lent.
    lent_part: f64,
}

pub struct Tally {
    guarantees: Guarantees,
    start: Time,
    end: Time,
    sweeps: BTreeMap<TresName, Sweep>,
}

impl Row {
    fn borrows(&self) -> f64 {
        (self.uses - self.share).max(0.0)
    }

    fn leaves(&self) -> f64 {
        (self.share - self.uses).max(0.0)
    }

    fn book(&mut self, until: Time, lent_part: f64) {
        let seconds = (until - self.since) as f64;
        self.used += self.uses * seconds;
        self.borrowed += self.borrows() * seconds;
        self.lent += self.leaves() * (lent_part - self.lent_part);
        self.since = until;
        self.lent_part = lent_part;
    }
}

impl Sweep {
    fn row(&mut self, account: &str) -> usize {
        if let Some(&row) = self.by_account.get(account) {
            return row;
        }
        self.by_account.insert(account.to_owned(), self.rows.len());
        self.rows.push(Row::default());
        self.rows.len() - 1
    }

    fn run(&mut self, unpromised: f64, start: Time, end: Time) {
        self.steps.extend((0..self.rows.len()).map(|row| Step { time: end, row, change: 0.0 }));
        self.steps.sort_by_key(|step| step.time);
        let mut borrowed = 0.0_f64;
        let mut unused: f64 = self.rows.iter().map(Row::leaves).sum();
        let mut time = start;
        for step in &self.steps {
            if unused > 0.0 {
                self.lent_part += ((borrowed - unpromised) / unused).clamp(0.0, 1.0) * (step.time - time) as f64;
            }
            time = step.time;
            let row = &mut self.rows[step.row];
            row.book(time, self.lent_part);
            borrowed -= row.borrows();
            unused -= row.leaves();
            row.uses += step.change;
            borrowed += row.borrows();
            unused += row.leaves();
        }
    }
}

impl Tally {
    /// Its rows are in TRES-seconds.
    pub fn over(guarantees: Guarantees, start: Time, end: Time) -> Self {
        let mut sweeps = BTreeMap::<TresName, Sweep>::new();
        for Guaranteed { name, .. } in guarantees.names() {
            let sweep = sweeps.entry(name.clone()).or_default();
            for (&id, promise) in guarantees.promises.iter() {
                if let Some(share) = guarantees.share(id, name) {
                    let row = sweep.row(&promise.account);
                    sweep.rows[row].guarantee = promise.set.get(name);
                    sweep.rows[row].share = share.to_f64();
                }
            }
        }
        Self { guarantees, start, end: end.max(start), sweeps }
    }

    /// Its rows are in plain amounts. Fill it with [`Self::add_held`].
    pub fn at_present(guarantees: Guarantees) -> Self {
        Self::over(guarantees, 0, 1)
    }

    pub fn add_held(&mut self, association: u32, account: &str, tres: &Tres) {
        self.add(association, account, tres, self.start, self.end);
    }

    /// Counts a job under the account whose guarantee it draws on, or else under its own.
    pub fn add(&mut self, association: u32, account: &str, tres: &Tres, from: Time, until: Time) {
        let from = from.max(self.start);
        let until = until.min(self.end);
        let promise = self.guarantees.promises.get(&self.guarantees.place(association).share);
        for (name, sweep) in &mut self.sweeps {
            let amount = tres.amount(name).to_f64();
            // An account's GPUs show once, with or without their type, as its guarantee names them.
            let shows_otherwise = promise.is_some_and(|promise| {
                let is_same_gres =
                    |other: &TresName| name.gres_name().is_some() && other.gres_name() == name.gres_name();
                let is_other_type = |other: &TresName| name.as_str().contains(':') && other.as_str().contains(':');
                promise.set.find(name).is_none()
                    && promise.set.counts().any(|(other, _)| is_same_gres(other) && !is_other_type(other))
            });
            if from < until && amount > 0.0 && !shows_otherwise {
                let row = sweep.row(promise.map_or(account, |promise| &promise.account));
                sweep.steps.push(Step { time: from, row, change: amount });
                sweep.steps.push(Step { time: until, row, change: -amount });
            }
        }
    }

    /// By account, and then by TRES.
    pub fn finish(self) -> Vec<QuotaRow> {
        let seconds = (self.end - self.start) as f64;
        let mut rows = Vec::new();
        for (name, mut sweep) in self.sweeps {
            sweep.run(self.guarantees.unpromised(&name).to_f64(), self.start, self.end);
            for (account, index) in sweep.by_account {
                let row = &sweep.rows[index];
                rows.push(QuotaRow {
                    account,
                    tres: name.to_string(),
                    guarantee: Amount::from_f64(row.guarantee as f64 * seconds),
                    share: Amount::from_f64(row.share * seconds),
                    used: Amount::from_f64(row.used),
                    borrowed: Amount::from_f64(row.borrowed),
                    lent: Amount::from_f64(row.lent),
                });
            }
        }
        rows.sort_by(|one, other| one.account.cmp(&other.account));
        rows
    }
}
