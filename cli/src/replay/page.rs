//! A report as one web page, with no script and nothing to fetch.

use itertools::Itertools;

use super::report::{Report, duration};
use super::summary::{Summary, period};
use crate::text::{Clock, clean};

const STYLE: &str = "\
body { font: 15px system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; color: #222; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .8rem; text-align: right; white-space: nowrap; border-bottom: 1px solid #ddd; }
th:first-child { text-align: left; } th[scope=row] { font-weight: normal; } th[colspan] { padding-top: 1.2rem; }
.wide { overflow-x: auto; } .key { margin-right: 1.5rem; white-space: nowrap; }
svg text { font-size: 13px; fill: #555; } svg line { stroke: #ddd; } polyline { fill: none; stroke-width: 1.8; }";

/// Okabe and Ito's colours, which most people who are colour-blind can tell apart.
const COLOURS: [&str; 7] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];

/// The area inside a plot's axes, and the room around it for labels.
const WIDTH: f64 = 780.0;
const HEIGHT: f64 = 220.0;
const VIEW_BOX: &str = "-95 -15 950 265";
/// How many parts the lines of the grid make of each axis.
const PARTS: u32 = 4;

struct Plot<'a> {
    title: &'a str,
    /// Evenly spaced values.
    values: fn(&Summary) -> Vec<f64>,
    /// The label at a share of the horizontal axis.
    across: &'a dyn Fn(f64) -> String,
    /// The label of a value.
    up: fn(f64) -> String,
}

fn escaped(text: &str) -> String {
    clean(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

impl Plot<'_> {
    fn draw(&self, columns: &[(&str, &Summary)]) -> String {
        let series: Vec<Vec<f64>> = columns.iter().map(|(_, summary)| (self.values)(summary)).collect();
        let highest = series.iter().flatten().copied().fold(1.0, f64::max);
        // Each line of the grid then lies at a whole number.
        let top = (highest / f64::from(PARTS) - 1e-6).ceil() * f64::from(PARTS);
        let title = self.title;
        let mut keys = String::new();
        let mut drawing = String::new();
        for part in 0..=PARTS {
            let share = f64::from(part) / f64::from(PARTS);
            let x = WIDTH * share;
            let y = HEIGHT * (1.0 - share);
            let (up, across) = ((self.up)(top * share), escaped(&(self.across)(share)));
            drawing += &format!("<line x1='0' x2='{WIDTH}' y1='{y}' y2='{y}'/>");
            drawing += &format!("<text x='-8' y='{y}' dy='4' text-anchor='end'>{up}</text>");
            drawing += &format!("<text x='{x}' y='{HEIGHT}' dy='22' text-anchor='middle'>{across}</text>\n");
        }
        for (((name, _), values), colour) in columns.iter().zip(&series).zip(COLOURS.iter().cycle()) {
            let step = WIDTH / (values.len() - 1) as f64;
            let point = |(index, value): (usize, &f64)| {
                format!("{:.1},{:.1}", index as f64 * step, HEIGHT * (1.0 - value / top))
            };
            let points = values.iter().enumerate().map(point).join(" ");
            drawing += &format!("<polyline stroke='{colour}' points='{points}'/>\n");
            keys += &format!("<span class='key'><b style='color: {colour}'>&#9632;</b> {}</span> ", escaped(name));
        }
        format!(
            "<h2>{title}</h2>\n<p>{keys}</p>\n<svg viewBox='{VIEW_BOX}' role='img' aria-label='{title}'>\n{drawing}</svg>\n"
        )
    }
}

fn table(report: &Report) -> String {
    let columns = report.columns();
    let names = columns.iter().map(|(name, _)| format!("<th>{}</th>", escaped(name))).join("");
    let mut rows = format!("<tr><th></th>{names}</tr>\n");
    for section in report.sections().iter().filter(|section| !section.rows.is_empty()) {
        if !section.heading.is_empty() {
            rows += &format!("<tr><th colspan='{}'>{}</th></tr>\n", columns.len() + 1, section.heading);
        }
        for (label, cells) in &section.rows {
            let cells = cells.iter().map(|cell| format!("<td>{cell}</td>")).join("");
            rows += &format!("<tr><th scope='row'>{}</th>{cells}</tr>\n", escaped(label));
        }
    }
    format!("<div class='wide'><table>\n{rows}</table></div>\n")
}

pub(super) fn page(report: &Report, file_name: &str) -> String {
    let period = period(&report.history.jobs);
    let clock = Clock::from_environment();
    let time = |share: f64| clock.format(period.start + ((period.end - period.start) as f64 * share) as i64);
    let whole = |value: f64| format!("{value:.0}");
    let plots = [
        Plot { title: "GPUs held", values: |summary| summary.gpus_held.clone(), across: &time, up: whole },
        Plot { title: "Jobs waiting", values: |summary| summary.jobs_waiting.clone(), across: &time, up: whole },
        Plot {
            title: "Wait by percentile, up to the 99th",
            values: |summary| (0..100).map(|percent| summary.all.wait_at(percent) as f64).collect(),
            across: &|share| format!("{:.0}%", share * 99.0),
            up: duration,
        },
    ];
    let columns = report.columns();
    let plots = plots.iter().map(|plot| plot.draw(&columns)).join("");
    let remarks = report.remarks().iter().map(|remark| format!("<li>{}</li>\n", escaped(remark))).join("");
    let title = format!("Replay of {}", escaped(file_name));
    format!(
        "<!doctype html>\n<html lang='en'>\n<meta charset='utf-8'>\n\
         <meta name='viewport' content='width=device-width, initial-scale=1'>\n\
         <title>{title}</title>\n<style>\n{STYLE}\n</style>\n<h1>{title}</h1>\n{}<ul>\n{remarks}</ul>\n{plots}</html>\n",
        table(report)
    )
}
