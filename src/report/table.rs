//! The short table for a terminal.

use std::iter::once;

use super::Evaluation;
use super::data_check::problems;
use super::verdict::{Finding, method};
use super::words::{count, definition, fixed, percent, times};
use crate::learn::Wanted;
use crate::learn::backtest::results::{GoalResult, ModelResult, SegmentResult, SiteResult};
use crate::learn::intervals::Estimate;

pub fn table(evaluation: &Evaluation) -> String {
    let paragraphs = evaluation.sites.iter().flat_map(site_paragraphs);
    let text =
        |lines: Vec<String>| lines.iter().map(|line| printable(line.trim_end()) + "\n").collect();
    let texts: Vec<String> = paragraphs.filter(|lines| !lines.is_empty()).map(text).collect();
    texts.join("\n")
}

fn site_paragraphs(site: &SiteResult) -> Vec<Vec<String>> {
    let heading = once(format!("Site {}", site.site)).chain(site.plan.as_ref().map(method));
    let findings: Vec<Finding<'_>> = Finding::all(site).collect();
    let body = match findings[..] {
        [] => Vec::new(),
        [only] => vec![verdict(only), kinds(only.goal), segments(only)],
        _ => vec![auc_by_goal(site), findings.iter().map(|&finding| headline(finding)).collect()],
    };
    let choices = site.goals.iter().filter_map(choice).collect();
    once(heading.collect()).chain(body).chain([choices, problems(site)]).collect()
}

fn choice(goal: &GoalResult) -> Option<String> {
    let best = goal.result_of(Wanted::Best.name())?;
    Some(format!("For goal {}, best chose {}.", goal.goal, best.kind))
}

fn headline(finding: Finding<'_>) -> String {
    format!("Goal {}: {}.", finding.goal.goal, finding.headline())
}

fn verdict(finding: Finding<'_>) -> Vec<String> {
    [headline(finding), finding.evidence()].into_iter().chain(finding.warnings()).collect()
}

fn kinds(goal: &GoalResult) -> Vec<String> {
    let row = |result: &ModelResult| {
        vec![
            result.model.to_owned(),
            with_interval(result.auc, 3),
            with_interval(result.average_precision, 3),
            fixed(result.log_loss.value, 5),
            fixed(result.predicted_over_observed.value, 2),
        ]
    };
    let titles = ["model", "AUC", "average precision", "log loss", "predicted/observed"];
    let refusals = goal.refusals.iter();
    let refusals = refusals.map(|refusal| format!("{}: {}", refusal.model, refusal.reason));
    columns(titles, goal.models.iter().map(row)).into_iter().chain(refusals).collect()
}

fn segments(finding: Finding<'_>) -> Vec<String> {
    let row = |segment: &SegmentResult| {
        vec![
            segment.name.clone(),
            finding.per_day(segment.scores.reach),
            percent(segment.scores.precision),
            percent(segment.scores.recall),
            fixed(segment.scores.f_measure, 3),
            segment.equal_reach.as_ref().map(|equal| times(equal.lift.value)).unwrap_or_default(),
        ]
    };
    let titles = ["segment", "a day", "precision", "recall", "F", "lift"];
    let segments = &finding.goal.segments;
    let conditions =
        once(String::new()).chain(segments.iter().map(|one| definition(&one.definition)));
    let lines = columns(titles, segments.iter().map(row)).into_iter().zip(conditions);
    lines.map(|(line, conditions)| format!("{line}  {conditions}")).collect()
}

fn auc_by_goal(site: &SiteResult) -> Vec<String> {
    let row = |goal: &GoalResult| {
        let auc = |model: &&str| match goal.result_of(model) {
            Some(result) => with_interval(result.auc, 3),
            None => "not trained".into(),
        };
        let counts = [goal.goal.clone(), count(goal.converters as f64)];
        counts.into_iter().chain(site.models.iter().map(auc)).collect()
    };
    let titles = ["AUC", "converters"].into_iter().chain(site.models.iter().copied());
    columns(titles, site.goals.iter().map(row))
}

fn with_interval(Estimate { value, low, high }: Estimate, decimals: usize) -> String {
    format!("{} [{}, {}]", fixed(value, decimals), fixed(low, decimals), fixed(high, decimals))
}

/// The first column is set to the left and the others to the right.
fn columns<'a>(
    titles: impl IntoIterator<Item = &'a str>,
    rows: impl Iterator<Item = Vec<String>>,
) -> Vec<String> {
    let titles = titles.into_iter().map(str::to_owned).collect();
    let rows: Vec<Vec<String>> = once(titles).chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<usize> = (0..rows[0].len()).filter_map(width).collect();
    let cell = |(column, (text, &width)): (usize, (&String, &usize))| match column {
        0 => format!("{text:<width$}"),
        _ => format!("  {text:>width$}"),
    };
    let line =
        |row: &Vec<String>| row.iter().zip(&widths).enumerate().map(cell).collect::<String>();
    rows.iter().map(line).collect()
}

/// Pages and goals come from the log, and must not steer the terminal.
fn printable(line: &str) -> String {
    line.replace(char::is_control, "\u{fffd}")
}
