//! Bars and plots as inline SVG. Positions are percentages, so text keeps its size on any screen.

use maud::{Markup, html};

/// A colour of the style sheet. One colour means one thing on the whole page.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Colour {
    Model,
    SecondModel,
    Both,
    Rule,
    Rest,
    Guide,
}

impl Colour {
    fn class(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::SecondModel => "second",
            Self::Both => "both",
            Self::Rule => "rule",
            Self::Rest => "rest",
            Self::Guide => "guide",
        }
    }
}

/// One bar of `parts` end to end, which is as wide as its place when they add up to `whole`.
/// It is hidden from screen readers, so give its numbers in text beside it.
pub fn bar(parts: &[(Colour, f64)], whole: f64) -> Markup {
    let placed = parts.iter().scan(0.0, |end, &(colour, value)| {
        let start = *end;
        *end += value;
        Some((colour, start / whole, value / whole))
    });
    html! {
        svg.bar aria-hidden="true" {
            @for (colour, start, width) in placed.filter(|part| part.2 > 0.0) {
                rect class=(colour.class()) x=(offset(start)) width=(offset(width)) height="100%" {}
            }
        }
    }
}

pub fn legend<'a>(entries: impl IntoIterator<Item = (Colour, &'a str)>) -> Markup {
    html! {
        p.legend { @for (colour, name) in entries { span { i class=(colour.class()) {} (name) } } }
    }
}

pub struct Axis {
    title: &'static str,
    /// Ascending. The first and last are the axis's ends.
    ticks: Vec<f64>,
    label: fn(f64) -> String,
    scale: fn(f64) -> f64,
}

impl Axis {
    pub fn with_ticks(title: &'static str, ticks: Vec<f64>, label: fn(f64) -> String) -> Self {
        Self { title, ticks, label, scale: |value| value }
    }

    /// Round ticks that span `low` to `high`.
    pub fn linear(title: &'static str, low: f64, high: f64, label: fn(f64) -> String) -> Self {
        let least_step = (high - low) / 5.0;
        let unit = 10f64.powf(least_step.log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|factor| factor * unit);
        let step = steps.into_iter().find(|&step| step >= least_step).unwrap_or(10.0 * unit);
        let ticks = (low / step).floor() as i64..=(high / step - 1e-9).ceil() as i64;
        Self::with_ticks(title, ticks.map(|tick| tick as f64 * step).collect(), label)
    }

    /// Round shares that span `low` to `high`, down to one in a million.
    pub fn logarithmic(title: &'static str, low: f64, high: f64, label: fn(f64) -> String) -> Self {
        let factors: &[f64] = if high < 20.0 * low { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let decade = |power| factors.iter().map(move |factor| factor * 10f64.powi(power));
        let ticks: Vec<f64> = (-6..0).flat_map(decade).chain([1.0]).collect();
        let first = ticks.partition_point(|&tick| tick < low).saturating_sub(1);
        let last = ticks.partition_point(|&tick| tick < high).clamp(first + 1, ticks.len() - 1);
        Self { title, ticks: ticks[first..=last].to_vec(), label, scale: f64::ln }
    }

    /// From 0 to 1. A value past an end sits on that end.
    fn place(&self, value: f64) -> f64 {
        let end = |tick: Option<&f64>| (self.scale)(tick.copied().unwrap_or(value));
        let (low, high) = (end(self.ticks.first()), end(self.ticks.last()));
        (((self.scale)(value) - low) / (high - low)).clamp(0.0, 1.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Marks {
    Line,
    Dots,
    LineAndDots,
}

pub struct Series<'a> {
    name: &'a str,
    colour: Colour,
    marks: Marks,
    points: Vec<(f64, f64)>,
}

impl<'a> Series<'a> {
    pub fn new(
        name: &'a str,
        colour: Colour,
        marks: Marks,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        Self { name, colour, marks, points: points.into_iter().collect() }
    }
}

pub fn plot(x: &Axis, y: &Axis, series: &[Series<'_>]) -> Markup {
    html! {
        figure {
            (y.title)
            .plot {
                svg role="img" aria-label={ (y.title) " against " (x.title) } {
                    (grid(x, y))
                    @for series in series { (draw(x, y, series)) }
                }
            }
            .across { (x.title) }
            (legend(series.iter().map(|series| (series.colour, series.name))))
        }
    }
}

fn grid(x: &Axis, y: &Axis) -> Markup {
    html! {
        @for &tick in &y.ticks {
            @let top = offset(1.0 - y.place(tick));
            line x1="0" x2="100%" y1=(top) y2=(top) {}
            text x="-8" y=(top) dy="4" text-anchor="end" { ((y.label)(tick)) }
        }
        @for &tick in &x.ticks {
            @let left = offset(x.place(tick));
            line x1=(left) x2=(left) y1="0" y2="100%" {}
            text x=(left) y="100%" dy="18" text-anchor="middle" { ((x.label)(tick)) }
        }
    }
}

fn draw(x: &Axis, y: &Axis, series: &Series<'_>) -> Markup {
    let place = |&(across, up): &(f64, f64)| (x.place(across), 1.0 - y.place(up));
    let corner = |(left, top): (f64, f64)| format!("{:.2},{:.2} ", 100.0 * left, 100.0 * top);
    html! {
        g class=(series.colour.class()) {
            @if series.marks != Marks::Dots {
                // A polyline takes no percentages, so it is drawn in a square that stretches.
                svg viewBox="0 0 100 100" preserveAspectRatio="none" {
                    polyline points=(series.points.iter().map(place).map(corner).collect::<String>()) {}
                }
            }
            @if series.marks != Marks::Line {
                @for point in &series.points {
                    @let (left, top) = place(point);
                    circle cx=(offset(left)) cy=(offset(top)) r="5" {
                        title { ((x.label)(point.0)) ": " ((y.label)(point.1)) }
                    }
                }
            }
        }
    }
}

fn offset(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}
