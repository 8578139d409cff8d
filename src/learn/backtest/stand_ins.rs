//! The rules that a marketer would write, for a site that has configured none.

use foldhash::{HashMap, HashSet};

use super::plan::start_of;
use super::results::Plan;
use super::test_set::TestSet;
use crate::domain::dataset::Dataset;
use crate::domain::history::after;
use crate::domain::names::Symbol;
use crate::domain::pattern::Patterns;
use crate::domain::segment::Segment;
use crate::domain::time::{DAY, Millis, Span};
use crate::learn::metrics::Catch;
use crate::model::linear::Vocabulary;

const CART_WORDS: [&str; 6] = ["cart", "basket", "bag", "warenkorb", "panier", "carrito"];
const CHECKOUT_WORDS: [&str; 1] = ["checkout"];
const CART_ACTIONS: [&str; 3] = ["add_to_cart", "product added", "addtocart"];
const RECENT: Span = Span(3 * DAY);
/// The days before the split on which pages are compared.
const REHEARSAL_CUTS: Millis = 28;
/// Among thousands of pages, some catch a few converters by luck.
const MIN_CAUGHT: usize = 20;

pub struct StandIns<'a> {
    /// The pages and actions that are common enough to name.
    vocabulary: Vocabulary,
    /// A test set whose horizons all end by the split.
    rehearsal: TestSet<'a>,
}

impl<'a> StandIns<'a> {
    pub fn new(dataset: &'a Dataset, plan: &Plan, vocabulary: Vocabulary, sample: usize) -> Self {
        let last = start_of(plan.split) - plan.horizon.0;
        let cuts: Vec<Millis> = (0..REHEARSAL_CUTS).rev().map(|back| last - back * DAY).collect();
        Self { vocabulary, rehearsal: TestSet::new(dataset, plan, &cuts, sample) }
    }

    /// From broad to deep, by name.
    pub fn rules(&self, goal: Symbol) -> Vec<(&'static str, Segment)> {
        let views = |least, days| Segment {
            min_views: Some(least),
            within: Some(Span(days * DAY)),
            ..Segment::default()
        };
        let cart = self.page_with(&CART_WORDS).and_then(viewed);
        let unconverted = |rule| Segment { not_converted_within: Some(Span(7 * DAY)), ..rule };
        let action = self.vocabulary.actions.iter().find(|name| CART_ACTIONS.contains(&&***name));
        let acted = |action: &String| Segment {
            action: Some(action.clone()),
            within: Some(RECENT),
            ..Segment::default()
        };
        let rules = [
            ("recent", Some(views(1, 1))),
            ("engaged", Some(views(5, 7))),
            ("very-engaged", Some(views(10, 3))),
            ("added-to-cart", action.map(acted)),
            ("cart", cart.clone()),
            ("abandoned-cart", cart.map(unconverted)),
            ("checkout", self.page_with(&CHECKOUT_WORDS).and_then(viewed)),
            ("best-page", self.best_page(goal).and_then(viewed)),
        ];
        rules.into_iter().filter_map(|(name, rule)| Some((name, rule?))).collect()
    }

    /// The shortest page that has one of the words as its last part, such as `/shop/cart.php`.
    fn page_with(&self, words: &[&str]) -> Option<&str> {
        let fits = |page: &&String| {
            let mut parts = without_host(page).rsplit('/').filter(|part| !part.is_empty());
            let stem = parts.next().and_then(|part| part.split(['.', '?']).next());
            stem.is_some_and(|stem| words.iter().any(|word| word.eq_ignore_ascii_case(stem)))
        };
        self.vocabulary.pages.iter().filter(fits).min_by_key(|page| page.len()).map(String::as_str)
    }

    /// The page whose rule had the best F-measure before the split, as an analyst would find it.
    fn best_page(&self, goal: Symbol) -> Option<&str> {
        let test = &self.rehearsal;
        let (mut catches, mut converters) =
            (HashMap::<Symbol, (Catch, HashSet<u32>)>::default(), 0.0);
        let mut pages = HashSet::default();
        for (example, converts) in test.examples.iter().zip(test.labels(goal)) {
            let (weight, timeline) = (test.weight(example), test.timeline(example));
            let caught = if converts { weight } else { 0.0 };
            converters += caught;
            pages.extend(after(&timeline.views, example.at - RECENT.0).iter().map(|v| v.symbol()));
            for page in pages.drain() {
                let (catch, people) = catches.entry(page).or_default();
                people.extend(converts.then_some(example.person));
                catch.reach += weight;
                catch.caught += caught;
            }
        }
        let scored = self.vocabulary.pages.iter().filter_map(|page| {
            let (catch, people) = catches.get(&test.dataset.names().pages.find(page)?)?;
            let f_measure = Catch { converters, ..*catch }.f_measure();
            (people.len() >= MIN_CAUGHT).then_some((page.as_str(), f_measure))
        });
        scored.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(page, _)| page)
    }
}

fn viewed(page: &str) -> Option<Segment> {
    let visited = Some(Patterns::new(vec![without_host(page).to_owned()]).ok()?);
    Some(Segment { visited, within: Some(RECENT), ..Segment::default() })
}

fn without_host(page: &str) -> &str {
    &page[page.find('/').unwrap_or(0)..]
}
