//! The grammar of `--constraint` and `--prefer`.

use gres::Invalid;

use crate::rejection::{BAD_FEATURE, BAD_PREFERENCE};

const MAX_LENGTH: usize = 4096;
const MAX_DEPTH: u32 = 8;

/// A condition on one node's features.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Has(String),
    All(Vec<Test>),
    Any(Vec<Test>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constraint {
    /// What every node must pass.
    pub each: Vec<Test>,
    /// `[a|b]`: all nodes must pass the same one of these.
    pub matching: Vec<Test>,
    /// `[a*2&b*4]`: so many different nodes must pass each.
    pub counts: Vec<(Test, u32)>,
}

impl Test {
    pub fn holds(&self, features: &[String]) -> bool {
        match self {
            Self::Has(name) => features.contains(name),
            Self::All(tests) => tests.iter().all(|test| test.holds(features)),
            Self::Any(tests) => tests.iter().any(|test| test.holds(features)),
        }
    }

    fn names(&self) -> Vec<&str> {
        match self {
            Self::Has(name) => vec![name],
            Self::All(tests) | Self::Any(tests) => tests.iter().flat_map(Self::names).collect(),
        }
    }

    /// Neither operator binds more tightly than the other: they apply from left to right.
    fn joined(self, either: bool, next: Self) -> Self {
        let mut tests = match self {
            Self::Any(tests) if either => tests,
            Self::All(tests) if !either => tests,
            first => vec![first],
        };
        tests.push(next);
        if either { Self::Any(tests) } else { Self::All(tests) }
    }
}

struct Parser<'a> {
    rest: &'a str,
    found: Constraint,
}

impl Parser<'_> {
    fn eat(&mut self, symbols: &str) -> bool {
        self.rest = self.rest.trim_start();
        let Some(rest) = self.rest.strip_prefix(|c| symbols.contains(c)) else { return false };
        self.rest = rest;
        true
    }

    /// `Some(true)` for "or", `Some(false)` for "and".
    fn operator(&mut self) -> Option<bool> {
        if self.eat("|") { Some(true) } else { self.eat("&,").then_some(false) }
    }

    fn word(&mut self) -> &str {
        let text = self.rest.trim_start();
        let end = text.find(|c: char| c.is_whitespace() || "&,|*()[]".contains(c)).unwrap_or(text.len());
        self.rest = &text[end..];
        &text[..end]
    }

    fn term(&mut self, depth: u32) -> Result<Test, &'static str> {
        if !self.eat("(") {
            let name = self.word();
            return if name.is_empty() { Err("a feature's name is missing") } else { Ok(Test::Has(name.to_owned())) };
        }
        if depth == MAX_DEPTH {
            return Err("its parentheses are nested too deeply");
        }
        let mut test = self.term(depth + 1)?;
        while let Some(either) = self.operator() {
            test = test.joined(either, self.term(depth + 1)?);
        }
        if self.eat(")") { Ok(test) } else { Err("a parenthesis is not closed") }
    }

    /// A term, unless it has a count, in which case it is recorded.
    fn uncounted(&mut self) -> Result<Option<Test>, &'static str> {
        let test = self.term(0)?;
        if !self.eat("*") {
            return Ok(Some(test));
        }
        let count = self.word().parse().ok().filter(|count| *count > 0).ok_or("* needs a count above 0")?;
        self.found.counts.push((test, count));
        Ok(None)
    }

    fn brackets(&mut self) -> Result<(), &'static str> {
        let counts = self.found.counts.len();
        let mut alternatives: Vec<Test> = self.uncounted()?.into_iter().collect();
        while let Some(either) = self.operator() {
            let next = self.uncounted()?;
            if either && self.found.counts.len() > counts {
                return Err("counts cannot be joined with |");
            }
            let Some(mut next) = next else { continue };
            if !either && let Some(last) = alternatives.pop() {
                next = last.joined(false, next);
            }
            alternatives.push(next);
        }
        if !self.eat("]") {
            return Err("a bracket is not closed");
        }
        if !alternatives.is_empty() && !self.found.matching.is_empty() {
            return Err("it may have only one list of alternatives in brackets");
        }
        self.found.matching.append(&mut alternatives);
        Ok(())
    }

    fn all(mut self) -> Result<Constraint, &'static str> {
        let mut each: Option<Test> = None;
        let mut either = false;
        let mut only_and = true;
        loop {
            let next = if self.eat("[") { self.brackets().map(|()| None)? } else { self.uncounted()? };
            each = match (each, next) {
                (Some(each), Some(next)) => Some(each.joined(either, next)),
                (each, next) => each.or(next),
            };
            let Some(operator) = self.operator() else { break };
            either = operator;
            only_and &= !either;
        }
        if !self.rest.is_empty() {
            return Err("an operator is missing, or a bracket was never opened");
        }
        if !only_and && self.found != Constraint::default() {
            return Err("counts and brackets cannot be joined with |");
        }
        self.found.each.extend(each);
        Ok(self.found)
    }
}

impl Constraint {
    pub fn parse(option: &str, text: Option<&str>) -> Result<Self, Invalid> {
        let Some(text) = text.map(str::trim).filter(|text| !text.is_empty()) else { return Ok(Self::default()) };
        let phrase = if option == "--prefer" { BAD_PREFERENCE } else { BAD_FEATURE };
        let invalid = |note: String| Invalid::new(phrase, note);
        if text.len() > MAX_LENGTH {
            return Err(invalid(format!("{option} may be at most {MAX_LENGTH} bytes long")));
        }
        let parser = Parser { rest: text, found: Self::default() };
        parser.all().map_err(|cause| invalid(format!("{option}={}: {cause}", text.escape_debug())))
    }

    pub fn is_empty(&self) -> bool {
        self.each.is_empty() && self.is_plain()
    }

    /// Whether it judges each node alone.
    pub fn is_plain(&self) -> bool {
        self.matching.is_empty() && self.counts.is_empty()
    }

    /// Whether a node with these features can be one of the job's.
    pub fn admits(&self, features: &[String]) -> bool {
        self.each.iter().all(|test| test.holds(features))
            && (self.matching.is_empty() || self.matching.iter().any(|test| test.holds(features)))
    }

    /// Both at once. Where both have alternatives in brackets, those of `other` hold node by node.
    pub fn and(&self, other: &Self) -> Self {
        let mut both = self.clone();
        both.each.extend(other.each.iter().cloned());
        both.counts.extend(other.counts.iter().cloned());
        if both.matching.is_empty() {
            both.matching.clone_from(&other.matching);
        } else if !other.matching.is_empty() {
            both.each.push(Test::Any(other.matching.clone()));
        }
        both
    }

    pub fn names(&self) -> Vec<&str> {
        let counted = self.counts.iter().map(|(test, _)| test);
        self.each.iter().chain(&self.matching).chain(counted).flat_map(Test::names).collect()
    }

    pub fn counted_nodes(&self) -> u32 {
        self.counts.iter().fold(0, |sum, (_, count)| sum.saturating_add(*count))
    }
}
