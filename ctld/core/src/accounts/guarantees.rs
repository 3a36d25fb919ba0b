//! What `GuaranteedTRES` promises to each account, and what that comes to while nodes are down.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use proto::accounting::{Amount, Tres, TresName};

use super::directory::{Directory, ROOT_ASSOCIATION};
use super::ledger::Ledger;

/// Stands for the account of jobs that have no guarantee above them.
const NO_SHARE: u32 = 0;

/// The jobs that go ahead of the queue for one cause, in the order that they are served. Each has an account's id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Circle {
    /// Those that draw on its guarantee.
    Owners(u32),
    /// All beneath it, which may borrow from each other first. The deepest account comes first.
    Siblings(Reverse<u32>, u32),
}

/// An account that has a guarantee, or has one beneath it.
#[derive(Debug, Default)]
pub(super) struct Promise {
    pub account: String,
    /// Its `GuaranteedTRES`.
    pub set: Tres,
    /// The sum of the totals of the accounts beneath it.
    pub beneath: Tres,
    /// The greater of the two, with types of a GRES counted under its plain name too.
    pub total: Tres,
}

/// Where an association's jobs stand.
#[derive(Debug, Default)]
pub(crate) struct Place {
    /// The nearest account above that has a guarantee.
    pub share: u32,
    pub circles: Vec<Circle>,
}

/// A TRES that some account is guaranteed.
#[derive(Clone, Debug)]
pub(crate) struct Guaranteed {
    pub name: TresName,
    /// For a type of a GRES.
    pub untyped: Option<TresName>,
}

/// What a job takes of the guaranteed TRES.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Draw {
    /// What its account's guarantee names.
    pub own: Tres,
    /// What only others' guarantees name. An owner may have as much of that as is promised to nobody.
    pub other: Tres,
}

#[derive(Clone, Debug, Default)]
pub struct Guarantees {
    names: Vec<Guaranteed>,
    pub(super) promises: Arc<BTreeMap<u32, Promise>>,
    places: Arc<BTreeMap<u32, Arc<Place>>>,
    nowhere: Arc<Place>,
    promised: Tres,
    in_service: Tres,
}

/// `gres/gpu` for `gres/gpu:h100`.
pub(super) fn untyped(name: &TresName) -> Option<TresName> {
    name.gres_name()?;
    name.as_str().split_once(':').map(|(plain, _)| TresName::new(plain))
}

/// The amounts of types, summed under their plain names.
pub(super) fn sums_of_types(tres: &Tres) -> Tres {
    let mut sums = Tres::default();
    for (name, amount) in tres.amounts() {
        if let Some(plain) = untyped(name) {
            sums.add_amount(plain, amount);
        }
    }
    sums
}

/// By the id of the account's association. It is empty if no account has a guarantee.
pub(super) fn promises(directory: &Directory) -> BTreeMap<u32, Promise> {
    let mut promises = BTreeMap::<u32, Promise>::new();
    if directory.associations.values().all(|association| association.guarantee.is_empty()) {
        return promises;
    }
    for (_, association) in directory.tree().into_iter().rev() {
        if association.guarantee.is_empty() && !promises.contains_key(&association.id) {
            continue;
        }
        let promise = promises.entry(association.id).or_default();
        promise.account = association.account.clone();
        promise.set = association.guarantee.clone();
        promise.total = sums_of_types(&promise.set);
        promise.total.raise_to(&promise.set);
        promise.total.raise_to(&promise.beneath);
        if association.id != ROOT_ASSOCIATION {
            let total = promise.total.clone();
            promises.entry(association.parent).or_default().beneath.add_all(&total);
        }
    }
    promises
}

fn place(directory: &Directory, promises: &BTreeMap<u32, Promise>, id: u32) -> Place {
    let mut place = Place::default();
    let lineage: Vec<u32> = directory.lineage(id).map(|association| association.id).collect();
    for (depth, &account) in lineage.iter().rev().enumerate() {
        let Some(promise) = promises.get(&account) else { continue };
        if !promise.set.is_empty() {
            place.share = account;
        }
        if depth > 0 && !promise.beneath.is_empty() {
            place.circles.push(Circle::Siblings(Reverse(depth as u32), account));
        }
    }
    if place.share != NO_SHARE {
        place.circles.push(Circle::Owners(place.share));
    }
    place
}

impl Ledger {
    /// As they are while every node is in service.
    pub fn guarantees(&self) -> Guarantees {
        let promises = promises(&self.directory);
        let mut all = Tres::default();
        for promise in promises.values() {
            all.add_all(&promise.set);
        }
        if all.is_empty() {
            return Guarantees::default();
        }
        let names = all.amounts().map(|(name, _)| Guaranteed { name: name.clone(), untyped: untyped(name) });
        let ids = self.directory.associations.keys();
        let places = ids.map(|&id| (id, Arc::new(place(&self.directory, &promises, id)))).collect();
        let promised = promises.get(&ROOT_ASSOCIATION).map(|root| root.total.clone()).unwrap_or_default();
        let mut in_service = self.site.capacity.clone();
        in_service.raise_to(&promised);
        Guarantees {
            names: names.collect(),
            promises: Arc::new(promises),
            places: Arc::new(places),
            nowhere: Arc::default(),
            promised,
            in_service,
        }
    }
}

impl Draw {
    pub fn is_empty(&self) -> bool {
        self.own.is_empty() && self.other.is_empty()
    }
}

impl Guarantees {
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub(crate) fn names(&self) -> &[Guaranteed] {
        &self.names
    }

    /// The part of some resources that anybody is guaranteed.
    pub(crate) fn part_of(&self, tres: &Tres) -> Tres {
        let mut part = Tres::default();
        for Guaranteed { name, .. } in &self.names {
            part.add_amount(name.clone(), tres.amount(name));
        }
        part
    }

    pub(crate) fn place(&self, association: u32) -> &Arc<Place> {
        self.places.get(&association).unwrap_or(&self.nowhere)
    }

    pub(crate) fn account_name(&self, id: u32) -> Option<&str> {
        self.promises.get(&id).map(|promise| promise.account.as_str())
    }

    pub(crate) fn circles(&self) -> impl Iterator<Item = Circle> {
        self.promises.keys().flat_map(|&id| self.place(id).circles.iter().copied())
    }

    pub(crate) fn promised(&self) -> &Tres {
        &self.promised
    }

    pub(crate) fn in_service(&self) -> &Tres {
        &self.in_service
    }

    pub(crate) fn set_in_service(&mut self, tres: Tres) {
        self.in_service = tres;
    }

    /// What is promised to nobody is the first to go. After that all shrink alike, to whole numbers.
    fn shrunk(&self, name: &TresName, count: u64) -> Amount {
        let promised = self.promised.get(name);
        let in_service = self.in_service.get(name);
        if in_service >= promised {
            return count.into();
        }
        Amount::from((u128::from(count) * u128::from(in_service) / u128::from(promised)) as u64)
    }

    /// What an account's own jobs may have now, if its guarantee names the TRES. The accounts beneath have theirs first.
    pub(crate) fn share(&self, account: u32, name: &TresName) -> Option<Amount> {
        let promise = self.promises.get(&account)?;
        Some(self.shrunk(name, promise.set.find(name)?.saturating_sub(promise.beneath.get(name))))
    }

    /// The same for an account and all beneath it together.
    pub(crate) fn family_share(&self, account: u32, name: &TresName) -> Option<Amount> {
        Some(self.shrunk(name, self.promises.get(&account)?.total.find(name)?))
    }

    pub(crate) fn unpromised(&self, name: &TresName) -> Amount {
        self.in_service.amount(name).saturating_sub(self.promised.amount(name))
    }

    pub(crate) fn draw(&self, account: u32, tres: &Tres) -> Draw {
        let mut draw = Draw::default();
        let mut covered_by_type = Tres::default();
        for Guaranteed { name, untyped } in &self.names {
            let amount = tres.amount(name);
            if self.share(account, name).is_none() {
                draw.other.add_amount(name.clone(), amount);
                continue;
            }
            draw.own.add_amount(name.clone(), amount);
            if let Some(plain) = untyped {
                covered_by_type.add_amount(plain.clone(), amount);
            }
        }
        draw.other.subtract_all(&covered_by_type);
        draw
    }
}
