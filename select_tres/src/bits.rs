//! Sets of small numbers: CPUs, cores, devices and nodes.
//!
//! These work on words themselves. With bitvec counting and iterating, examples/packing.rs ran 14% more instructions.

use std::fmt;
use std::ops::Range;

use bitvec::order::Lsb0;
use bitvec::view::BitView;
use smallvec::SmallVec;

const WORD: u32 = u64::BITS;

/// A bitmap that grows as needed. It prints as ranges: `0-3,6`.
// The last word is never zero, so that equal sets compare and hash alike.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bits(SmallVec<[u64; 2]>);

/// The numbers in one word, which is word `index` of its set.
fn ones(index: u32, mut word: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        if word == 0 {
            return None;
        }
        let bit = word.trailing_zeros();
        word &= word - 1;
        Some(index * WORD + bit)
    })
}

impl Bits {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn range(range: Range<u32>) -> Self {
        if range.is_empty() {
            return Self::new();
        }
        let mut words = SmallVec::from_elem(0, range.end.div_ceil(WORD) as usize);
        words.view_bits_mut::<Lsb0>()[range.start as usize..range.end as usize].fill(true);
        Self(words)
    }

    pub(crate) fn union<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Self::new();
        for set in sets {
            all.union_with(set);
        }
        all
    }

    /// The inverse of [`words`](Self::words).
    pub fn from_words(words: &[u64]) -> Self {
        Self(words.into()).trimmed()
    }

    /// A compact form to store: number `n` is bit `n % 64` of word `n / 64`.
    pub fn words(&self) -> &[u64] {
        &self.0
    }

    fn word(&self, index: u32) -> u64 {
        self.0.get(index as usize).copied().unwrap_or(0)
    }

    fn trimmed(mut self) -> Self {
        self.trim();
        self
    }

    fn trim(&mut self) {
        while self.0.last() == Some(&0) {
            self.0.pop();
        }
    }

    pub fn contains(&self, number: u32) -> bool {
        self.word(number / WORD) >> (number % WORD) & 1 == 1
    }

    pub fn insert(&mut self, number: u32) {
        let index = (number / WORD) as usize;
        if index >= self.0.len() {
            self.0.resize(index + 1, 0);
        }
        self.0[index] |= 1 << (number % WORD);
    }

    pub fn remove(&mut self, number: u32) {
        if let Some(word) = self.0.get_mut((number / WORD) as usize) {
            *word &= !(1 << (number % WORD));
            self.trim();
        }
    }

    pub fn len(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// In rising order.
    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        (0..).zip(&self.0).flat_map(|(index, word)| ones(index, *word))
    }

    pub fn first(&self) -> Option<u32> {
        self.iter().next()
    }

    pub fn union_with(&mut self, other: &Self) {
        if other.0.len() > self.0.len() {
            self.0.resize(other.0.len(), 0);
        }
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own |= other;
        }
    }

    pub fn subtract(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            *own &= !other;
        }
        self.trim();
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(own, other)| own & other).collect()).trimmed()
    }

    pub fn difference(&self, other: &Self) -> Self {
        let mut rest = self.clone();
        rest.subtract(other);
        rest
    }

    /// How many numbers both sets have.
    pub fn common(&self, other: &Self) -> u32 {
        self.0.iter().zip(&other.0).map(|(own, other)| (own & other).count_ones()).sum()
    }

    pub fn intersects(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(own, other)| own & other != 0)
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        (0..).zip(&self.0).all(|(index, own)| own & !other.word(index) == 0)
    }

    /// The lowest `count` numbers, or all if there are fewer.
    pub fn lowest(&self, count: u32) -> Self {
        self.iter().take(count as usize).collect()
    }
}

/// A set of nodes that costs little when it has few members, however high their numbers.
// Words by rising index, none of them zero.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sparse(SmallVec<[(u32, u64); 1]>);

impl Sparse {
    pub fn insert(&mut self, number: u32) {
        let bit = 1 << (number % WORD);
        match self.0.binary_search_by_key(&(number / WORD), |(index, _)| *index) {
            Ok(position) => self.0[position].1 |= bit,
            Err(position) => self.0.insert(position, (number / WORD, bit)),
        }
    }

    pub fn remove(&mut self, number: u32) {
        if let Ok(position) = self.0.binary_search_by_key(&(number / WORD), |(index, _)| *index) {
            self.0[position].1 &= !(1 << (number % WORD));
            if self.0[position].1 == 0 {
                self.0.remove(position);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> u32 {
        self.0.iter().map(|(_, word)| word.count_ones()).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.0.iter().flat_map(|(index, word)| ones(*index, *word))
    }

    pub fn within(&self, other: &Bits) -> Self {
        let words = self.0.iter().map(|(index, word)| (*index, word & other.word(*index)));
        Self(words.filter(|(_, word)| *word != 0).collect())
    }

    pub fn outside(&self, other: &Bits) -> Self {
        let words = self.0.iter().map(|(index, word)| (*index, word & !other.word(*index)));
        Self(words.filter(|(_, word)| *word != 0).collect())
    }

    pub fn first(&self) -> Option<u32> {
        self.iter().next()
    }

    pub fn add_to(&self, set: &mut Bits) {
        let length = self.0.last().map_or(0, |(index, _)| *index as usize + 1);
        set.0.resize(length.max(set.0.len()), 0);
        for (index, word) in &self.0 {
            set.0[*index as usize] |= word;
        }
    }
}

impl From<&Bits> for Sparse {
    fn from(set: &Bits) -> Self {
        Self((0..).zip(set.0.iter().copied()).filter(|(_, word)| *word != 0).collect())
    }
}

impl From<u32> for Sparse {
    fn from(number: u32) -> Self {
        Self([(number / WORD, 1 << (number % WORD))].into())
    }
}

impl Extend<u32> for Bits {
    fn extend<I: IntoIterator<Item = u32>>(&mut self, numbers: I) {
        for number in numbers {
            self.insert(number);
        }
    }
}

impl FromIterator<u32> for Bits {
    fn from_iter<I: IntoIterator<Item = u32>>(numbers: I) -> Self {
        let mut bits = Self::new();
        bits.extend(numbers);
        bits
    }
}

impl fmt::Display for Bits {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&gres::text::ranges(self.iter()))
    }
}

impl fmt::Debug for Bits {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "[{self}]")
    }
}
