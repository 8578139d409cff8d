//! A simulated shop, for the demo and the benchmarks. No real site's data is behind it.
//!
//! Each visitor has a hidden interest. It decides how often they return and how far along the way
//! to the checkout they get, and how far they got decides whether their next visit ends in an order.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, Exp1};

use super::event::RawEvent;
use super::time::{DAY, HOUR, Millis, SECOND};

pub const ORIGIN: &str = "https://shop.example";
const CATEGORIES: u64 = 40;
/// The way to an order. Each step is taken only after the one before.
pub const FUNNEL: [&str; 4] = ["/size-guide", "/basket", "/shipping", "/checkout"];
const MAX_VISITS: f64 = 200.0;

#[derive(Clone, Copy, Debug)]
pub struct Shop {
    pub seed: u64,
    /// Products. A few get most of the views.
    pub items: u64,
    /// The log covers `days` and stops at `end`.
    pub days: Millis,
    pub end: Millis,
}

impl Shop {
    /// A random id in the shape of a UUID.
    pub fn user_id(&self, visitor: u64) -> String {
        let hex = format!("{:032x}", self.rng(visitor).random::<u128>());
        [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
    }

    /// One visitor's events, oldest first: about ten on average, and at least one.
    pub fn events(&self, visitor: u64) -> Vec<RawEvent<'static>> {
        let (user, mut rng) = (self.user_id(visitor), self.rng(!visitor));
        let mut time = self.end - rng.random_range(0..self.days * DAY);
        let interest = rng.random::<f64>().powi(4);
        // A Pareto tail: most come once, and a few keep coming.
        let visits =
            ((1.0 + 2.0 * interest) * (1.0 - rng.random::<f64>()).powf(-0.55)).min(MAX_VISITS);
        let (mut events, mut progress) = (Vec::new(), 0);
        for _ in 0..visits as usize {
            let orders = rng.random_bool([0.004, 0.03, 0.12, 0.3, 0.55][progress]);
            progress = FUNNEL.iter().take_while(|_| rng.random_bool(0.12 + 0.7 * interest)).count();
            let mut paths = self.browse(&mut rng);
            paths.extend(FUNNEL[..progress].iter().map(|&path| path.to_owned()));
            for path in paths {
                events.push(view(&user, time, &path));
                time += rng.random_range(5..120) * SECOND;
            }
            if orders {
                events.push(RawEvent {
                    url: None,
                    event: Some("conversion".into()),
                    ..view(&user, time, "")
                });
                progress = 0;
            }
            let wait: f64 = Exp1.sample(&mut rng);
            time += HOUR + (wait * (5 - progress) as f64 * DAY as f64) as Millis;
        }
        events.retain(|event| event.time <= Some(self.end));
        events
    }

    pub fn item_path(item: u64) -> String {
        format!("/category/{}/item/{item}", item % CATEGORIES)
    }

    fn browse(&self, rng: &mut ChaCha8Rng) -> Vec<String> {
        let pages = rng.random_range(1..=7);
        let page = |_| {
            let item = (self.items as f64).powf(rng.random()) as u64;
            match rng.random_range(0..10) {
                0 => "/".to_owned(),
                1 | 2 => format!("/category/{}", item % CATEGORIES),
                _ => Self::item_path(item),
            }
        };
        (0..pages).map(page).collect()
    }

    fn rng(&self, stream: u64) -> ChaCha8Rng {
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        rng.set_stream(stream);
        rng
    }
}

fn view(user: &str, time: Millis, path: &str) -> RawEvent<'static> {
    RawEvent {
        user_id: Some(user.to_owned().into()),
        time: Some(time),
        url: Some(format!("{ORIGIN}{path}").into()),
        ..RawEvent::default()
    }
}
