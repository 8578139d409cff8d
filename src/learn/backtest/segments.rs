//! The first paper's second experiment: the model's segments beside the rules.

use foldhash::HashSet;
use rayon::prelude::*;

use super::predict::Scored;
use super::results::{EqualReach, Overlap, SegmentResult, SegmentSource};
use super::stand_ins::StandIns;
use super::test_set::{Example, TestSet};
use crate::domain::names::Symbol;
use crate::domain::segment::{GoalScore, Segment, SegmentMatcher};
use crate::learn::intervals::{Draws, estimate};
use crate::learn::metrics::{Catch, Prediction, Ranking};

/// Where the first paper cuts its model's probability.
const RAW_THRESHOLDS: [f64; 2] = [0.5, 0.2];

/// One goal's test, and the model whose segments are judged.
pub struct Contest<'t, 'a> {
    pub test: &'t TestSet<'a>,
    pub goal: Symbol,
    pub labels: &'t [bool],
    pub scored: &'t Scored,
    pub ranking: &'t Ranking,
    pub seed: u64,
}

impl Contest<'_, '_> {
    /// The site's model segments, `session_logistic`'s raw ones, then the rules or their stand-ins.
    pub fn segments(
        &self,
        session_logistic: Option<&Scored>,
        stand_ins: &StandIns<'_>,
    ) -> Vec<SegmentResult> {
        let dataset = self.test.dataset;
        let goal = dataset.names().goals.name(self.goal);
        let (models, rules): (Vec<_>, Vec<_>) = (dataset.site().settings.segments.iter())
            .filter(|(_, segment)| segment.goal.as_deref().is_none_or(|own| own == &*goal))
            .map(|(name, segment)| (name.as_str(), segment.clone()))
            .partition(|(_, segment)| segment.needs_model());
        let (rules, source) = if rules.is_empty() {
            (stand_ins.rules(self.goal), SegmentSource::StandIn)
        } else {
            (rules, SegmentSource::Rule)
        };
        let mut results = self.configured(models, SegmentSource::Model);
        results.extend(session_logistic.into_iter().flat_map(|scored| self.raw(scored)));
        results.extend(self.configured(rules, source));
        results
    }

    fn configured(&self, named: Vec<(&str, Segment)>, source: SegmentSource) -> Vec<SegmentResult> {
        let (mut results, mut memberships) = (Vec::new(), Vec::new());
        for (name, segment) in named {
            // A holdout thins a segment at random, which says nothing about how well it chooses.
            let segment = Segment { holdout_percent: None, ..segment };
            let members = self.members(name, &segment);
            let adds_nothing = !members.contains(&true) || memberships.contains(&members);
            if source != SegmentSource::StandIn || !adds_nothing {
                results.push(self.result(name.to_owned(), source, segment, &members));
                memberships.push(members);
            }
        }
        results
    }

    fn members(&self, name: &str, segment: &Segment) -> Vec<bool> {
        let (test, dataset) = (self.test, self.test.dataset);
        let matcher = SegmentMatcher::new(dataset.site(), name, segment, dataset.names());
        let is_member = |(example, &probability): (&Example, &f64)| {
            let percentiles = &self.scored.folds[test.fold(example)].goal().percentiles;
            let percentile = percentiles.of(probability);
            let score = GoalScore { goal: self.goal, probability, percentile };
            matcher.contains("", &test.timeline(example), &[score])
        };
        test.examples.par_iter().zip(&self.scored.probabilities).map(is_member).collect()
    }

    fn raw(&self, scored: &Scored) -> [SegmentResult; 2] {
        let raw = |example: &Example| {
            let model = &scored.folds[self.test.fold(example)];
            model.scorer.raw_probability(&self.test.timeline(example), model.index)
        };
        let raw: Vec<f64> = self.test.examples.par_iter().map(raw).collect();
        RAW_THRESHOLDS.map(|least| {
            let members: Vec<bool> = raw.iter().map(|&probability| probability >= least).collect();
            let segment = Segment { min_probability: Some(least), ..Segment::default() };
            self.result(format!("raw-{least}"), SegmentSource::RawSessionModel, segment, &members)
        })
    }

    fn result(
        &self,
        name: String,
        source: SegmentSource,
        definition: Segment,
        members: &[bool],
    ) -> SegmentResult {
        let all = self.test.predictions(&self.scored.probabilities, self.labels).zip(members);
        let chosen: Vec<Prediction> =
            all.filter_map(|(one, &is_in)| is_in.then_some(one)).collect();
        let is_rule = !definition.needs_model() && !chosen.is_empty();
        SegmentResult {
            name,
            source,
            definition,
            scores: self.catch(&chosen, Draws::ONCE).into(),
            equal_reach: is_rule.then(|| self.equal_reach(&chosen)),
        }
    }

    fn catch(&self, chosen: &[Prediction], draws: Draws) -> Catch {
        let mut catch = Catch { converters: self.ranking.converters(draws), ..Catch::default() };
        for prediction in chosen {
            let weight = prediction.weight * draws.of(prediction.person);
            catch.reach += weight;
            catch.caught += if prediction.converts { weight } else { 0.0 };
        }
        catch
    }

    fn equal_reach(&self, chosen: &[Prediction]) -> EqualReach {
        let [lift] = estimate(self.test.people.len(), self.seed, |draws| {
            let rule = self.catch(chosen, draws);
            [self.ranking.top(rule.reach, draws).caught / rule.caught]
        });
        let reach = self.catch(chosen, Draws::ONCE).reach;
        let mut taken = 0.0;
        let top = self.ranking.predictions().take_while(|prediction| {
            taken += prediction.weight;
            taken <= reach
        });
        let (by_model, by_rule) = (converters(top), converters(chosen.iter().copied()));
        let both = by_model.intersection(&by_rule).count();
        let (model_only, rule_only) = (by_model.len() - both, by_rule.len() - both);
        let neither = converters(self.ranking.predictions()).len() - both - model_only - rule_only;
        EqualReach {
            model: self.ranking.top(reach, Draws::ONCE).into(),
            lift,
            overlap: Overlap { both, model_only, rule_only, neither },
        }
    }
}

/// The distinct people with a converting example.
pub fn converters(predictions: impl Iterator<Item = Prediction>) -> HashSet<u32> {
    predictions.filter(|one| one.converts).map(|one| one.person).collect()
}
