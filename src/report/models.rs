//! Inside the models: what moves a score, how far to look back, and the kinds side by side.

use maud::{Markup, html};

use super::charts::{Axis, Colour, Marks, Series, bar, legend, plot};
use super::words::{count, feature, fixed, interval, significant, span, times};
use crate::domain::time::days;
use crate::learn::LOOKBACKS;
use crate::learn::backtest::results::{Driver, GoalResult, LookbackCurve, SiteResult};
use crate::learn::intervals::Estimate;

pub fn drivers(goal: &GoalResult) -> Markup {
    let host = shared_host(&goal.pages);
    let pages_title = if host.is_empty() { "Pages".into() } else { format!("Pages of {host}") };
    html! {
        @if !(goal.pages.is_empty() && goal.features.is_empty()) {
            section {
                h3 { "What matters most" }
                p {
                    "What sets likely converters apart from a typical visitor, and how much it \
                     multiplies their odds on average. These are signs of interest, not its causes."
                }
                (legend([(Colour::Model, "raises the odds"), (Colour::Guide, "lowers them")]))
                .pair {
                    (driver_bars(&pages_title, &goal.pages, |page| page[host.len()..].to_owned()))
                    (driver_bars("Behaviour", &goal.features, feature))
                }
            }
        }
    }
}

/// Empty unless every page is on the same host.
fn shared_host(pages: &[Driver]) -> &str {
    let mut hosts = pages.iter().map(|page| page.name.split_once('/').map_or("", |(host, _)| host));
    hosts.next().filter(|first| hosts.all(|host| host == *first)).unwrap_or_default()
}

fn driver_bars(title: &str, drivers: &[Driver], label: impl Fn(&str) -> String) -> Markup {
    let most = drivers.iter().map(|driver| driver.log_odds.abs()).fold(0.0, f64::max);
    html! {
        @if !drivers.is_empty() {
            div {
                h4 { (title) }
                @for driver in drivers {
                    @let colour = if driver.log_odds > 0.0 { Colour::Model } else { Colour::Guide };
                    .driver {
                        span { (label(&driver.name)) }
                        span { (times(driver.log_odds.exp())) }
                        (bar(&[(colour, driver.log_odds.abs())], most))
                    }
                }
            }
        }
    }
}

/// Days against log loss, as a percentage of the worst look-back's.
fn relative_losses(curve: &LookbackCurve) -> impl Iterator<Item = (f64, f64)> {
    let worst = curve.points.iter().map(|point| point.log_loss).fold(0.0, f64::max);
    curve.points.iter().map(move |point| (days(point.lookback.0), 100.0 * point.log_loss / worst))
}

pub fn lookbacks(goal: &GoalResult) -> Markup {
    let losses = goal.lookbacks.iter().flat_map(relative_losses);
    // An axis of at least one point keeps a trivial difference looking trivial.
    let lowest = losses.map(|(_, loss)| loss).fold(99.0, f64::min);
    let ticks = LOOKBACKS.map(|lookback| days(lookback.0)).into();
    let x = Axis::with_ticks("Look-back in days", ticks, |days| significant(days, 2));
    let label = |loss| significant(loss, 4) + "%";
    let y = Axis::linear("Log loss, with the worst look-back at 100%", lowest, 100.0, label);
    let coloured = goal.lookbacks.iter().zip([Colour::Model, Colour::SecondModel]);
    let series: Vec<_> = coloured
        .map(|(curve, colour)| {
            Series::new(curve.kind.name(), colour, Marks::LineAndDots, relative_losses(curve))
        })
        .collect();
    html! {
        @if !series.is_empty() {
            section {
                h3 { "How far back should the model look?" }
                .pair {
                    (plot(&x, &y, &series))
                    div {
                        p {
                            "The look-back is how much browsing before a visitor’s last page view the \
                             model reads. Log loss is the error of its probabilities: lower is better."
                        }
                        @for curve in &goal.lookbacks { p { b { (curve.kind.name()) } ": " (lesson(curve)) } }
                        p.note { "Training chooses a look-back by itself, unless the site sets one." }
                    }
                }
            }
        }
    }
}

fn lesson(curve: &LookbackCurve) -> String {
    let worse = curve.points.iter().filter(|point| point.above_best.low > 0.0);
    let worse: Vec<String> = worse.map(|point| span(point.lookback)).collect();
    match curve.best() {
        Some(best) if !worse.is_empty() => {
            format!("{} did best. Clearly worse: {}.", span(best.lookback), worse.join(", "))
        }
        _ => "the differences are within chance.".into(),
    }
}

pub fn kinds(goal: &GoalResult) -> Markup {
    html! {
        section {
            h3 { "The kinds of model, side by side" }
            p {
                b { "AUC" } " is the chance that a converter outranks another visitor. "
                b { "Average precision" } " rewards converters at the very top. Higher is better for \
                 both, and lower for " b { "log loss" } "."
            }
            .scroll { table {
                thead { tr {
                    th { "Model" } th { "AUC" } th { "Average precision" } th { "Log loss" }
                    th { "Predicted ÷ observed" }
                } }
                tbody {
                    @for result in &goal.models {
                        tr {
                            th {
                                (result.model)
                                @if result.model != result.kind.name() { small { "chose " (result.kind.name()) } }
                                @if let Some(lookback) = result.lookback { small { "looks back " (span(lookback)) } }
                            }
                            (cell(result.auc, 3)) (cell(result.average_precision, 3))
                            (cell(result.log_loss, 4)) (cell(result.predicted_over_observed, 2))
                        }
                    }
                    tr {
                        th { "no model" small { "one rate for everyone" } }
                        td { "0.500" }
                        td { (fixed(goal.converting_examples / goal.examples, 3)) }
                        td { (fixed(goal.constant_log_loss, 4)) }
                        td {}
                    }
                }
            } }
            @for refusal in &goal.refusals { p.note { (refusal.model) " was not trained: " (refusal.reason) } }
        }
    }
}

pub fn auc_by_goal(site: &SiteResult) -> Markup {
    html! {
        section {
            h3 { "AUC by goal and model, on site " (site.site) }
            p { "AUC is the chance that a converter outranks another visitor; 0.5 is a coin toss." }
            .scroll { table {
                thead { tr { th { "Goal" } th { "Converters" } @for model in &site.models { th { (model) } } } }
                tbody {
                    @for goal in &site.goals {
                        tr {
                            th { (goal.goal) }
                            td { (count(goal.converters as f64)) }
                            @for model in &site.models {
                                @match goal.result_of(model) {
                                    Some(result) => (cell(result.auc, 3)),
                                    None => td { small { "not trained" } },
                                }
                            }
                        }
                    }
                }
            } }
        }
    }
}

fn cell(estimate: Estimate, decimals: usize) -> Markup {
    html! { td { (fixed(estimate.value, decimals)) small { (interval(estimate, decimals)) } } }
}
