//! A small simulated site, in which one kind of page decides who converts.

use std::sync::LazyLock;

use jiff::civil::{Date, date};
use kehai::domain::event::RawEvent;
use kehai::domain::time::{DAY, HOUR, MINUTE, Millis};
use kehai::learn::Wanted;
use kehai::learn::backtest::results::SiteResult;
use kehai::learn::backtest::{Backtest, Request};
use kehai::model::Kind;
use kehai::report::Evaluation;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::{Events, NOW, config, dataset, named, view};

pub const DAYS: Millis = 30;
pub const SETTINGS: &str = "[sites.shop]\nhorizon = '3d'\nmin_converters = 10\n";
/// The log starts on 1 January 2027.
pub const SPLIT: Date = date(2027, 1, 19);
pub const SPLIT_TIME: Millis = NOW + 18 * DAY;

/// Each user visits once. One in five views `telling_page`, and most of those convert two days on.
pub fn visits(users: usize, telling_page: impl Fn(usize) -> String) -> Events {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut events = Vec::new();
    for number in 0..users {
        let user = format!("u{number}");
        let start = NOW + random.random_range(0..DAYS * DAY - HOUR);
        for step in 0..random.random_range(1..8) {
            let page = ["/", "/cart", "/news", "/help"][random.random_range(0..4)];
            events.push(view(&user, start + step * MINUTE, page));
        }
        let is_keen = random.random_bool(0.2);
        let last_page = if is_keen { telling_page(number) } else { format!("/item/{number}") };
        events.push(view(&user, start + 10 * MINUTE, &last_page));
        let converts = random.random_bool(if is_keen { 0.8 } else { 0.02 });
        if converts && start + 2 * DAY < NOW + DAYS * DAY {
            events.push(view(&user, start + 2 * DAY, "/thanks"));
            events.push(named(&user, start + 2 * DAY + 1, "conversion"));
        }
    }
    events
}

pub fn quotes(users: usize) -> Events {
    visits(users, |_| "/quote".into())
}

pub fn request() -> Request {
    Request { split: Some(SPLIT), models: vec![Wanted::Kind(Kind::Logistic)], ..Request::default() }
}

pub fn backtest(settings: &str, events: &[RawEvent<'_>], request: &Request) -> SiteResult {
    Backtest::run(&dataset(&config(settings), events), request, &|_| ()).result
}

pub const HOSTILE: &str = "<script>alert(1)</script>";

/// The default kinds beside one weak rule, with markup wherever a user's text can be.
pub static BESIDE_A_RULE: LazyLock<Evaluation> = LazyLock::new(|| {
    let mut events = visits(700, |_| "/quote&lt;".into());
    for event in events.iter_mut().filter(|event| event.event.is_some()) {
        event.goal = Some(format!("{HOSTILE}\u{1b}[2J").into());
    }
    let settings = format!(
        "{SETTINGS}[sites.shop.segments.hot]\ntop_percent = 10\nholdout_percent = 50\n\
         [sites.shop.segments.cart]\nvisited = ['/cart', '/{HOSTILE}']\nwithin = '3d'"
    );
    let request = Request { models: Vec::new(), ..request() };
    Evaluation::new(None, vec![backtest(&settings, &events, &request)])
});
