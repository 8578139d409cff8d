//! What the log held, and what in it could mislead.

use maud::{Markup, html};

use super::words::{count, counted, date, date_runs, percent};
use super::{Evaluation, InputCheck};
use crate::learn::backtest::results::{SiteResult, Untested};

pub fn section(evaluation: &Evaluation) -> Markup {
    html! {
        section #data {
            h3 { "Data check" }
            @if let Some(input) = &evaluation.input { (rows(input)) }
            @for site in &evaluation.sites {
                h4 { "Site " (site.site) }
                ul {
                    li { (contents(site)) }
                    @for problem in problems(site) { li { (problem) } }
                }
            }
        }
    }
}

fn rows(input: &InputCheck) -> Markup {
    let skipped: u64 = input.skipped.iter().map(|skipped| skipped.rows).sum();
    html! {
        p {
            "Rows read: " (count(input.rows as f64)) ". Duplicates, which count once: "
            (count(input.duplicates as f64)) ". Skipped: " (count(skipped as f64)) "."
        }
        @if skipped > 0 {
            .scroll { table {
                thead { tr { th { "Skipped because" } th { "Rows" } th.text { "The first is at" } } }
                tbody {
                    @for skipped in &input.skipped {
                        tr { th { (skipped.reason) } td { (count(skipped.rows as f64)) } td.text { (skipped.first) } }
                    }
                }
            } }
        }
    }
}

fn contents(site: &SiteResult) -> String {
    let data = &site.data;
    let Some((first, last)) = data.first_day.zip(data.last_day) else {
        return "The log holds no page views of this site.".into();
    };
    format!(
        "{} visitors, {} page views and {} conversions, from {} to {}.",
        count(data.users),
        count(data.page_views),
        count(data.conversions),
        date(first),
        date(last)
    )
}

/// A sentence or two for each thing that the reader should know or repair.
pub fn problems(site: &SiteResult) -> Vec<String> {
    let data = &site.data;
    let missing = (!data.missing_days.is_empty()).then(|| {
        let days = counted(data.missing_days.len(), "day");
        format!("The log lacks {days}: {}.", date_runs(&data.missing_days))
    });
    let skipped = site.plan.as_ref().filter(|plan| plan.skipped_cuts > 0).map(|plan| {
        let days = counted(plan.skipped_cuts, "day");
        format!("The test leaves out {days} whose conversions could fall on a missing day.")
    });
    let undercounted = site.plan.as_ref().filter(|plan| plan.missing_share > 0.0).map(|plan| {
        let share = percent(plan.missing_share);
        format!("Conversions are undercounted: {share} of the test’s horizon is on missing days.")
    });
    let thank_you = (!data.thank_you_pages.is_empty()).then(|| {
        format!(
            "Suspected thank-you pages, which the models give no weight: {}. If a view of one is \
             a conversion, add it to conversion_urls.",
            data.thank_you_pages.join(", ")
        )
    });
    let untested = |Untested { goal, reason }: &Untested| match goal {
        Some(goal) => format!("Goal {goal} was not tested: {reason}."),
        None => format!("Nothing was tested: {reason}."),
    };
    let found = [missing, skipped, undercounted, thank_you].into_iter().flatten();
    site.untested.iter().map(untested).chain(found).collect()
}
