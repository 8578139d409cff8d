//! The page's frame: each goal's verdict and findings, then the data check.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::verdict::{Finding, method};
use super::words::{count, percent, times};
use super::{Evaluation, data_check, models, reach, segments};
use crate::learn::backtest::results::Verdict;

/// Whatever a log or a name holds, the page can run and load nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
const SHOWCASE_REACH: f64 = 0.05;

/// The report as one HTML page, with no script and no outside resource.
pub fn page(evaluation: &Evaluation) -> String {
    let findings: Vec<Finding<'_>> = evaluation.sites.iter().flat_map(Finding::all).collect();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { "kehai backtest" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { "kehai backtest: can a model find the visitors who are about to convert?" }
                @if findings.len() != 1 { (overview(evaluation, &findings)) }
                @for (number, &finding) in findings.iter().enumerate() { (article(number, finding)) }
                (data_check::section(evaluation))
                footer {
                    "Made by kehai " (evaluation.kehai) ". Days are in UTC. Ranges are 95% intervals \
                     from resampling visitors. A model predicts who converts, not whom an ad \
                     persuades: measure that with a holdout."
                }
            }
        }
    };
    page.into_string()
}

fn overview(evaluation: &Evaluation, findings: &[Finding<'_>]) -> Markup {
    let wins = findings.iter().filter(|finding| finding.goal.verdict == Verdict::Better).count();
    html! {
        article {
            .verdict.good[wins > 0 && wins == findings.len()] {
                @if findings.is_empty() {
                    h2 { "There is too little data to test a model" }
                    p { "The " a href="#data" { "data check" } " says what is missing." }
                } @else {
                    h2 { "The model beats the best rule on " (wins) " of " (findings.len()) " goals" }
                    ul {
                        @for (number, finding) in findings.iter().enumerate() {
                            li { a href={ "#goal-" (number) } { (finding.title()) } ": " (finding.headline()) "." }
                        }
                    }
                }
            }
            @for site in evaluation.sites.iter().filter(|site| site.goals.len() > 1) {
                (models::auc_by_goal(site))
            }
        }
    }
}

fn article(number: usize, finding: Finding<'_>) -> Markup {
    html! {
        article id={ "goal-" (number) } {
            (verdict(finding))
            (segments::equal_reach(finding))
            (segments::table(finding))
            (segments::overlap(finding.goal))
            (reach::gains(finding))
            (reach::calibration(finding))
            (models::drivers(finding.goal))
            (models::lookbacks(finding.goal))
            (models::kinds(finding.goal))
        }
    }
}

fn verdict(finding: Finding<'_>) -> Markup {
    let goal = finding.goal;
    html! {
        .verdict.good[goal.verdict == Verdict::Better].bad[goal.verdict == Verdict::Worse] {
            small { (finding.title()) ", model " (goal.model) }
            h2 { (finding.headline()) }
            p { (finding.evidence()) }
            @for warning in finding.warnings() { p.warning { (warning) } }
            .figures {
                @if let Some(gain) = goal.gains.iter().find(|gain| gain.reach >= SHOWCASE_REACH) {
                    div {
                        b { (percent(gain.recall)) }
                        small { "of converters are in the model’s top " (percent(gain.reach)) " of visitors" }
                    }
                }
                @if let Some(model) = goal.headline() {
                    div {
                        b { (times(model.predicted_over_observed.value)) }
                        small { "as many conversions expected as happened; 1× is exact" }
                    }
                }
                div { b { (count(goal.converters as f64)) } small { "different visitors converted in the test" } }
            }
            p.note { (method(finding.plan)) }
        }
    }
}
