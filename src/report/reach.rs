//! Where to set a threshold: what each reach catches, and whether the probabilities hold.

use maud::{Markup, html};

use super::charts::{Axis, Colour, Marks, Series, plot};
use super::verdict::Finding;
use super::words::{percent, significant, span};

/// The reaches that the table lists.
const BUDGETS: [f64; 6] = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5];

pub fn gains(finding: Finding<'_>) -> Markup {
    let goal = finding.goal;
    let curve = goal.gains.iter().map(|gain| (gain.reach, gain.recall));
    let rules =
        goal.rules().map(|(rule, _)| (rule.scores.reach / goal.examples, rule.scores.recall));
    let series = [
        Series::new("model", Colour::Model, Marks::Line, [(0.0, 0.0)].into_iter().chain(curve)),
        Series::new("rules", Colour::Rule, Marks::Dots, rules),
        Series::new("picking at random", Colour::Guide, Marks::Line, [(0.0, 0.0), (1.0, 1.0)]),
    ];
    let share = |title| Axis::linear(title, 0.0, 1.0, percent);
    html! {
        section {
            h3 { "How many visitors should you target?" }
            p {
                "Start from the most likely visitor and work down. Find the row that your budget \
                 covers, and give a segment its threshold as " code { "min_probability" } "."
            }
            .pair {
                (plot(&share("Visitors targeted"), &share("Converters caught"), &series))
                .scroll { table {
                    thead { tr {
                        th { "Target" } th { "Visitors a day" } th { "Converters caught" }
                        th { "Precision" } th { "Threshold" }
                    } }
                    tbody {
                        @for gain in goal.gains.iter().filter(|gain| BUDGETS.contains(&gain.reach)) {
                            tr {
                                td.text { "top " (percent(gain.reach)) }
                                td { (finding.per_day(gain.reach * goal.examples)) }
                                td { (percent(gain.recall)) }
                                td { (percent(gain.precision)) }
                                td { (significant(gain.min_probability, 2)) }
                            }
                        }
                    }
                } }
            }
        }
    }
}

pub fn calibration(finding: Finding<'_>) -> Markup {
    let bins = &finding.goal.calibration;
    let rates =
        bins.iter().flat_map(|bin| [bin.predicted, bin.observed]).filter(|&rate| rate > 0.0);
    let (low, high) = rates.fold((1.0, 0.0), |(low, high), rate| (rate.min(low), rate.max(high)));
    let rate = |title| Axis::logarithmic(title, low, high, percent);
    let groups = bins.iter().map(|bin| (bin.predicted, bin.observed));
    let series = [
        Series::new("exactly right", Colour::Guide, Marks::Line, [(0.0, 0.0), (1.0, 1.0)]),
        Series::new("a group of visitors", Colour::Model, Marks::Dots, groups),
    ];
    html! {
        section {
            h3 { "Can you trust the probabilities?" }
            p {
                "Visitors are grouped by their predicted chance of converting within "
                (span(finding.plan.horizon)) ". A group on the line converted as often as predicted; \
                 below it, the model expected too much."
            }
            .pair {
                (plot(&rate("Predicted"), &rate("Converted"), &series))
                .scroll { table {
                    thead { tr { th { "Predicted" } th { "Converted" } th { "Visitors a day" } } }
                    tbody {
                        @for bin in bins.iter().rev() {
                            tr {
                                td.text { (percent(bin.predicted)) }
                                td { (percent(bin.observed)) }
                                td { (finding.per_day(bin.examples)) }
                            }
                        }
                    }
                } }
            }
        }
    }
}
