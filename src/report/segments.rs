//! The model's segments beside the rules: what each catches, and whether they catch the same people.

use maud::{Markup, html};

use super::charts::{Colour, bar, legend};
use super::verdict::{Finding, rule_name};
use super::words::{count, definition, fixed, percent, span, times};
use crate::learn::backtest::results::{GoalResult, Overlap, Scores, SegmentResult, SegmentSource};

pub fn equal_reach(finding: Finding<'_>) -> Markup {
    let goal = finding.goal;
    let caught = goal.rules().map(|(rule, equal)| rule.scores.caught.max(equal.model.caught));
    let most = caught.fold(0.0, f64::max);
    let best = goal.best_rule().map(|(rule, _)| &rule.name);
    let has_stand_ins = goal.segments.iter().any(|rule| rule.source == SegmentSource::StandIn);
    html! {
        @if goal.rules().next().is_some() {
            section {
                h3 { "The model against each rule, for the same budget" }
                p {
                    "The model picks as many visitors as the rule does. The bars count those who \
                     convert within " (span(finding.plan.horizon)) ", on an average day."
                    @if has_stand_ins {
                        " The site has no rules configured for this goal, so typical ones stand in."
                    }
                }
                (legend([(Colour::Rule, "rule"), (Colour::Model, "model")]))
                .pair {
                    @for (rule, equal) in goal.rules() {
                        .group {
                            b { (rule_name(rule)) }
                            small {
                                (finding.per_day(rule.scores.reach)) " visitors a day"
                                @if best == Some(&rule.name) { "; the best rule, by F-measure" }
                            }
                            .row {
                                (bar(&[(Colour::Rule, rule.scores.caught)], most))
                                span { (finding.per_day(rule.scores.caught)) }
                            }
                            .row {
                                (bar(&[(Colour::Model, equal.model.caught)], most))
                                span {
                                    (finding.per_day(equal.model.caught))
                                    @if rule.scores.caught > 0.0 { " · " b { (times(equal.lift.value)) } }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

struct Row {
    name: String,
    detail: String,
    colour: Colour,
    scores: Scores,
    /// The model at the reach of the rule above.
    is_matched: bool,
}

/// A segment's row and, under a rule, the model's at that rule's reach.
fn rows(segment: &SegmentResult) -> impl Iterator<Item = Row> {
    let conditions = definition(&segment.definition);
    let (colour, detail) = match segment.source {
        SegmentSource::Model => (Colour::Model, format!("model: {conditions}")),
        SegmentSource::RawSessionModel => {
            (Colour::SecondModel, format!("session-logistic, uncalibrated: {conditions}"))
        }
        SegmentSource::Rule => (Colour::Rule, format!("rule: {conditions}")),
        SegmentSource::StandIn => (Colour::Rule, String::new()),
    };
    let own =
        Row { name: rule_name(segment), detail, colour, scores: segment.scores, is_matched: false };
    let matched = segment.equal_reach.as_ref().map(|equal| Row {
        name: "↳ the model, at that reach".into(),
        detail: String::new(),
        colour: Colour::Model,
        scores: equal.model,
        is_matched: true,
    });
    [own].into_iter().chain(matched)
}

pub fn table(finding: Finding<'_>) -> Markup {
    let rows: Vec<Row> = finding.goal.segments.iter().flat_map(rows).collect();
    let measures = |scores: Scores| [scores.precision, scores.recall, scores.f_measure];
    let most = |column| rows.iter().map(|row| measures(row.scores)[column]).fold(0.0, f64::max);
    let labels: [fn(f64) -> String; 3] = [percent, percent, |f_measure| fixed(f_measure, 3)];
    let mosts = [0, 1, 2].map(most);
    html! {
        section {
            h3 { "Every segment" }
            p {
                b { "Precision" } " is the share of a segment that converts; of all tested visitors, "
                (percent(finding.goal.converting_examples / finding.goal.examples)) " do. "
                b { "Recall" } " is the share of all converters that the segment holds. "
                b { "F" } " balances the two, and higher is better."
            }
            .scroll { table {
                thead { tr { th { "Segment" } th { "Visitors a day" } th { "Precision" } th { "Recall" } th { "F" } } }
                tbody {
                    @for row in &rows {
                        tr.matched[row.is_matched] {
                            th { (row.name) small { (row.detail) } }
                            td { (finding.per_day(row.scores.reach)) }
                            @for (column, value) in measures(row.scores).into_iter().enumerate() {
                                td { (labels[column](value)) (bar(&[(row.colour, value)], mosts[column])) }
                            }
                        }
                    }
                }
            } }
            p.note {
                "Only visitors seen in the last " (span(finding.plan.seen_within)) " count here. A \
                 segment’s top percent is of all active visitors, so its share of these can differ."
            }
        }
    }
}

const FOUND_BY: [(Colour, &str); 4] = [
    (Colour::Rule, "only the rule"),
    (Colour::Both, "both"),
    (Colour::Model, "only the model"),
    (Colour::Rest, "neither"),
];

pub fn overlap(goal: &GoalResult) -> Markup {
    html! {
        @if goal.rules().next().is_some() {
            section {
                h3 { "Do they find the same people?" }
                p {
                    "Each bar is the " (count(goal.converters as f64)) " visitors who converted, split \
                     by who picked them beforehand. The model again picks as many as the rule."
                }
                (legend(FOUND_BY))
                .pair {
                    @for (rule, equal) in goal.rules() {
                        .group { b { (rule_name(rule)) } (overlap_bar(equal.overlap)) }
                    }
                }
            }
        }
    }
}

fn overlap_bar(Overlap { both, model_only, rule_only, neither }: Overlap) -> Markup {
    let people = [rule_only, both, model_only, neither].map(|people| people as f64);
    let parts: [_; 4] = std::array::from_fn(|part| (FOUND_BY[part].0, people[part]));
    let captions: [_; 4] =
        std::array::from_fn(|part| format!("{} {}", count(people[part]), FOUND_BY[part].1));
    html! { (bar(&parts, people.iter().sum())) small { (captions.join(" · ")) } }
}
