//! The test set: each user at each cut at which they were recently seen.

use foldhash::HashMap;
use rayon::prelude::*;

use super::results::Plan;
use crate::domain::dataset::{Dataset, Person};
use crate::domain::history::until;
use crate::domain::names::Symbol;
use crate::domain::time::Millis;
use crate::domain::timeline::Timeline;
use crate::learn::metrics::Prediction;
use crate::learn::moments::follows;

#[derive(Clone, Copy)]
pub struct Example {
    /// An index into [`TestSet::people`].
    pub person: u32,
    pub at: Millis,
}

pub struct Tested<'a> {
    pub person: &'a Person,
    pub weight: f64,
}

pub struct TestSet<'a> {
    pub dataset: &'a Dataset,
    pub people: Vec<Tested<'a>>,
    /// By fold, then by person, then by time.
    pub examples: Vec<Example>,
    pub folds: Folds,
    horizon: Millis,
}

/// A person with the cuts that they are tested at, and the goals that they then convert for.
struct Candidate<'a> {
    person: &'a Person,
    cuts: Vec<Millis>,
    goals: Vec<Symbol>,
}

impl<'a> TestSet<'a> {
    /// Keeps everyone who converts, and at most `sample` of the others, weighted to stand for all.
    pub fn new(dataset: &'a Dataset, plan: &Plan, cuts: &[Millis], sample: usize) -> Self {
        let candidate = |person| Candidate::of(dataset, person, plan, cuts);
        let candidates: Vec<_> = dataset.people.par_iter().filter_map(candidate).collect();
        let (converters, others): (Vec<_>, Vec<_>) =
            candidates.into_iter().partition(|candidate| !candidate.goals.is_empty());
        let folds = Folds::deal(plan.folds, &converters, dataset);
        // People are in the order of a hash, so the first of them are a fair sample.
        let stands_for = (others.len() as f64 / sample as f64).max(1.0);
        let others = others.into_iter().take(sample).map(|other| (other, stands_for));
        let mut kept: Vec<_> = converters.into_iter().map(|one| (one, 1.0)).chain(others).collect();
        kept.sort_by_cached_key(|(kept, _)| (folds.of(kept.person), kept.person.key));

        let (mut people, mut examples) = (Vec::new(), Vec::new());
        for (Candidate { person, cuts, .. }, stands_for) in kept {
            examples.extend(cuts.into_iter().map(|at| Example { person: people.len() as u32, at }));
            people.push(Tested { person, weight: stands_for * f64::from(person.weight) });
        }
        Self { dataset, people, examples, folds, horizon: plan.horizon.0 }
    }

    pub fn person(&self, example: &Example) -> &'a Person {
        self.people[example.person as usize].person
    }

    pub fn weight(&self, example: &Example) -> f64 {
        self.people[example.person as usize].weight
    }

    pub fn fold(&self, example: &Example) -> usize {
        self.folds.of(self.person(example))
    }

    /// What serving would have known at the cut.
    pub fn timeline(&self, example: &Example) -> Timeline<'a> {
        self.dataset.timeline(self.person(example), example.at)
    }

    /// Whether each example converts for `goal` within the horizon.
    pub fn labels(&self, goal: Symbol) -> Vec<bool> {
        let of_person = |examples: &[Example]| {
            let events = self.dataset.whole(self.person(&examples[0]));
            let converts = |example: &Example| {
                events.conversions_of(goal).any(|time| follows(time, example.at, self.horizon))
            };
            examples.iter().map(converts).collect::<Vec<_>>()
        };
        self.examples.chunk_by(|a, b| a.person == b.person).flat_map(of_person).collect()
    }

    /// Sets each example's probability beside its label.
    pub fn predictions(
        &self,
        probabilities: &[f64],
        labels: &[bool],
    ) -> impl Iterator<Item = Prediction> {
        let outcomes = self.examples.iter().zip(labels);
        outcomes.zip(probabilities).map(|((example, &converts), &probability)| Prediction {
            probability,
            converts,
            weight: self.weight(example),
            person: example.person,
        })
    }
}

impl<'a> Candidate<'a> {
    fn of(dataset: &Dataset, person: &'a Person, plan: &Plan, cuts: &[Millis]) -> Option<Self> {
        let events = dataset.whole(person);
        let is_seen = |cut: &Millis| {
            until(&events.views, *cut)
                .last()
                .is_some_and(|view| view.time() > cut - plan.seen_within.0)
        };
        let cuts: Vec<Millis> = cuts.iter().copied().filter(is_seen).collect();
        let is_tested = |time| cuts.iter().any(|&cut| follows(time, cut, plan.horizon.0));
        let conversions = events.conversions.iter().filter(|c| is_tested(c.time()));
        let mut goals: Vec<Symbol> = conversions.map(|conversion| conversion.goal()).collect();
        goals.sort_unstable();
        goals.dedup();
        (!cuts.is_empty()).then_some(Self { person, cuts, goals })
    }
}

/// Puts each person into one fold.
pub struct Folds {
    pub count: usize,
    dealt: HashMap<u64, usize>,
}

impl Folds {
    /// Deals converters in turn, by their rarest goal. By chance alone, a fold with many of a thin
    /// goal's converters would get a model that expects few, which drags the pooled AUC down.
    fn deal(count: usize, converters: &[Candidate<'_>], dataset: &Dataset) -> Self {
        let mut sizes = HashMap::<Symbol, usize>::default();
        for &goal in converters.iter().flat_map(|converter| &converter.goals) {
            *sizes.entry(goal).or_default() += 1;
        }
        let rarity = |goal: &Symbol| (sizes[goal], dataset.names().goals.name(*goal));
        let mut order: Vec<_> = converters.iter().collect();
        order.sort_by_cached_key(|converter| converter.goals.iter().map(rarity).min());
        let keys = order.into_iter().map(|converter| converter.person.key);
        Self { count, dealt: keys.zip((0..count).cycle()).collect() }
    }

    pub fn of(&self, person: &Person) -> usize {
        let drawn = || (person.key % self.count as u64) as usize;
        self.dealt.get(&person.key).copied().unwrap_or_else(drawn)
    }
}
