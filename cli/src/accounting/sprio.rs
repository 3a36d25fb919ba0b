//! sprio: the parts of waiting jobs' priorities.

use json::history::uid_of;
use proto::accounting::{PriorityPage, PriorityQuery, PriorityRow, Reply, Request};

use super::requests::{ask, filters, unexpected};
use crate::client::Client;
use crate::command::{Command, Outcome};
use crate::failure::Failure;
use crate::options::{Args, CLUSTERS, Opt};
use crate::text::{Align, Column, Output};

const OPTIONS: &[Opt] = &[
    Opt::value("j,jobs", "JOBS", "only these jobs"),
    Opt::value("u,user,users", "USERS", "only the jobs of these users"),
    Opt::value("p,partition", "NAMES", "only these partitions"),
    Opt::flag("l,long", "every factor"),
    Opt::flag("n,norm", "factors between 0 and 1, before weighting"),
    Opt::flag("w,weights", "the configured weights"),
    Opt::value("o,format", "FORMAT", "the columns, as %[.][WIDTH]LETTER; SPRIO_FORMAT is the default"),
    Opt::value("S,sort", "LETTERS", "sort by these columns, each after an optional - for falling order"),
    Opt::flag("h,noheader", "print no heading"),
    CLUSTERS,
    Opt::flag("local", ""),
    Opt::flag("federation", ""),
    Opt::flag("sibling", ""),
];

pub(super) const COMMAND: Command = Command {
    name: "sprio",
    about: "Show the parts of waiting jobs' priorities",
    options: &[OPTIONS],
    details: "Letters: i job, r partition, u user, o account, n QOS name, c cluster, N nice, S site, and the factors\n\
        Y priority, A age, B association, F fair-share, J size, P partition, Q QOS, T TRES.\n\
        A factor's letter in lower case gives it before weighting.\n",
    run,
    ..Command::SLURM
};

const HEADINGS: [(&str, &str); 16] = [
    ("i", "JOBID"),
    ("r", "PARTITION"),
    ("u", "USER"),
    ("o", "ACCOUNT"),
    ("n", "QOSNAME"),
    ("c", "CLUSTER"),
    ("N", "NICE"),
    ("S", "SITE"),
    ("yY", "PRIORITY"),
    ("aA", "AGE"),
    ("bB", "ASSOC"),
    ("fF", "FAIRSHARE"),
    ("jJ", "JOBSIZE"),
    ("pP", "PARTITION"),
    ("qQ", "QOS"),
    ("tT", "TRES"),
];

fn heading(letter: char) -> Result<&'static str, Failure> {
    let found = HEADINGS.iter().find(|(letters, _)| letters.contains(letter));
    let (_, heading) = found.ok_or_else(|| Failure::error(format!("Invalid job format specification: {letter}")))?;
    Ok(heading)
}

fn factor(row: &PriorityRow, letter: char) -> Option<f64> {
    match letter {
        'a' | 'A' => Some(row.age),
        'b' | 'B' => Some(row.association),
        'f' | 'F' => Some(row.fair_share),
        'j' | 'J' => Some(row.job_size),
        'p' | 'P' => Some(row.partition_factor),
        'q' | 'Q' => Some(row.qos),
        _ => None,
    }
}

/// Without a row it gives the weights.
fn cell(page: &PriorityPage, row: Option<&PriorityRow>, letter: char) -> String {
    let weights = &page.weights;
    let weigh = |value: Option<f64>, weight: f64, digits: usize| match value {
        Some(value) if letter.is_lowercase() => format!("{value:.digits$}"),
        _ => format!("{:.0}", value.unwrap_or(1.0) * weight),
    };
    if let Some(weight) = factor(weights, letter) {
        return weigh(row.and_then(|row| factor(row, letter)), weight, 7);
    }
    match (letter, row) {
        ('t' | 'T', _) => {
            let values = weights.tres.iter().enumerate().filter_map(|(index, (name, weight))| {
                let value = row.map(|row| row.tres.get(index).map_or(0.0, |(_, value)| *value));
                (value != Some(0.0)).then(|| format!("{name}={}", weigh(value, *weight, 2)))
            });
            values.collect::<Vec<_>>().join(",")
        }
        ('c', _) => page.cluster.clone(),
        ('S', _) => row.map_or(1, |row| row.site_factor).to_string(),
        ('i', None) => "Weights".to_owned(),
        ('i', Some(row)) => row.job.to_string(),
        ('r', Some(row)) => row.partition.clone(),
        ('u', Some(row)) => row.user.clone(),
        ('o', Some(row)) => row.account.clone(),
        ('n', Some(row)) => row.qos_name.clone(),
        ('N', Some(row)) => row.nice.to_string(),
        ('Y', Some(row)) => row.priority.to_string(),
        ('y', Some(row)) => format!("{:.8}", f64::from(row.priority) / f64::from(u32::MAX)),
        _ => String::new(),
    }
}

fn default_format(args: &Args, weights: &PriorityRow) -> String {
    let long = args.has("long");
    let norm = args.has("norm");
    let column = |letter: char| match (letter, norm) {
        ('T', false) => " %.20T".to_owned(),
        ('T', true) => " %20t".to_owned(),
        (_, false) => format!(" %.10{letter}"),
        (_, true) => format!(" %10{}", letter.to_ascii_lowercase()),
    };
    let user = if long || args.has("user") { " %.8u" } else { "" };
    let mut format = format!("%.15i %9r{user}{}{}", if long { " %.8o" } else { "" }, column('Y'));
    format += if norm { "" } else { " %.10S" };
    for letter in "ABFJPQ".chars().filter(|&letter| long || factor(weights, letter) != Some(0.0)) {
        format += if long && letter == 'Q' { " %.10n" } else { "" };
        format += &column(letter);
    }
    format += if long && !norm { " %.11N" } else { "" };
    if long || !weights.tres.is_empty() { format + &column('T') } else { format }
}

/// Each column with the text before it, and the text after the last.
type Layout<'a> = (Vec<(&'a str, char, Column)>, &'a str);

fn layout(mut format: &str) -> Result<Layout<'_>, Failure> {
    let mut parts = Vec::new();
    while let Some((before, rest)) = format.split_once('%') {
        let (align, rest) = rest.strip_prefix('.').map_or((Align::Left, rest), |rest| (Align::Right, rest));
        let (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let mut after = rest.chars();
        let letter = after.next().unwrap_or('%');
        heading(letter)?;
        parts.push((before, letter, Column::new(digits.parse().unwrap_or(0), align)));
        format = after.as_str();
    }
    Ok((parts, format))
}

fn sort(page: &mut PriorityPage, letters: &str) -> Result<(), Failure> {
    let mut rows = std::mem::take(&mut page.rows);
    for key in letters.split(',').rev().filter(|key| !key.is_empty()) {
        let letter = key.chars().next_back().unwrap_or_default();
        heading(letter).map_err(|_| Failure::error(format!("Invalid sort specification: {key}")))?;
        let mut keyed: Vec<_> = rows.into_iter().map(|row| (cell(page, Some(&row), letter), row)).collect();
        keyed.sort_by(|(a, _), (b, _)| {
            let order = match (a.parse::<f64>(), b.parse()) {
                (Ok(a), Ok(b)) if !"ruonc".contains(letter) => a.total_cmp(&b),
                _ => a.cmp(b),
            };
            if key.starts_with('-') { order.reverse() } else { order }
        });
        rows = keyed.into_iter().map(|(_, row)| row).collect();
    }
    page.rows = rows;
    Ok(())
}

fn fetch(mut query: PriorityQuery) -> Result<PriorityPage, Failure> {
    let mut client = Client::new()?;
    let mut rows = Vec::new();
    loop {
        let Reply::Priorities(mut page) = ask(&mut client, Request::Priorities(query.clone()))? else {
            return Err(unexpected());
        };
        rows.append(&mut page.rows);
        match page.next {
            Some(next) => query.from = next,
            None => return Ok(PriorityPage { rows, ..page }),
        }
    }
}

fn run(args: &Args) -> Outcome {
    if let Some(word) = args.words().first() {
        return Err(Failure::error(format!("Unrecognized option: {word}")).note("jobs are named with -j"));
    }
    let weights_only = args.has("weights");
    let mut page = fetch(PriorityQuery {
        jobs: filters(args).jobs("jobs")?.iter().map(|selector| selector.job).collect(),
        uids: args.list("user").iter().map(|name| uid_of(name)).collect::<Result<_, _>>()?,
        partitions: args.list("partition"),
        weights_only,
        from: 0,
    })?;
    let given = args.text("format").or(std::env::var("SPRIO_FORMAT").ok());
    let format = given.unwrap_or_else(|| default_format(args, &page.weights));
    let (parts, tail) = layout(&format)?;
    sort(&mut page, &args.text("sort").unwrap_or_default())?;
    let mut out = Output::default();
    let mut line = |text: &dyn Fn(char) -> String| {
        for &(before, letter, column) in &parts {
            out.text().push_str(before);
            column.push(out.text(), &text(letter));
        }
        out.line(tail);
    };
    if !args.has("noheader") {
        line(&|letter| heading(letter).unwrap_or_default().to_owned());
    }
    if weights_only {
        line(&|letter| cell(&page, None, letter));
    }
    for row in &page.rows {
        line(&|letter| cell(&page, Some(row), letter));
    }
    out.finish()?;
    Ok(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page() -> PriorityPage {
        let row = |job, age| PriorityRow { job, age, tres: vec![("gres/gpu".into(), 0.25)], ..PriorityRow::default() };
        let weights = PriorityRow { age: 1000.0, tres: vec![("gres/gpu".into(), 400.0)], ..PriorityRow::default() };
        PriorityPage { weights, rows: vec![row(1, 0.09), row(2, 0.5), row(3, 0.09)], ..PriorityPage::default() }
    }

    #[test]
    fn a_capital_letter_weighs_the_factor() {
        let page = page();
        let cells = |row| "aAtT".chars().map(|letter| cell(&page, row, letter)).collect::<Vec<_>>();
        assert_eq!(cells(page.rows.get(1)), ["0.5000000", "500", "gres/gpu=0.25", "gres/gpu=100"]);
        assert_eq!(cells(None), ["1000", "1000", "gres/gpu=400", "gres/gpu=400"]);
    }

    #[test]
    fn numbers_sort_by_value() {
        let mut page = page();
        sort(&mut page, "-A,-i").unwrap();
        assert_eq!(page.rows.iter().map(|row| row.job).collect::<Vec<_>>(), [2, 3, 1]);
        assert!(sort(&mut page, "z").is_err() && layout("%i %").is_err());
    }
}
