//! The demo's DMP and bidder, calling the service over HTTP as real ones would.

use std::io::{Write, stdout};
use std::net::SocketAddr;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};
use ureq::Agent;

use super::VISITORS;
use crate::domain::simulation::{FUNNEL, ORIGIN, Shop};

const VISITOR: &str = "demo-visitor";
const STEP_PAUSE: Duration = Duration::from_millis(400);
const TRAFFIC_PAUSE: Duration = Duration::from_millis(100);
const BIDS_PER_VIEW: usize = 8;
/// Live traffic comes from this many visitors, so that a demo left running stays small.
const LIVE_VISITORS: u64 = VISITORS + VISITORS / 2;

struct Client {
    agent: Agent,
    base: String,
}

/// Returns once the service has stopped.
pub fn run(address: SocketAddr, shop: &Shop) -> anyhow::Result<()> {
    let agent = Agent::config_builder().proxy(None).build().new_agent();
    let client = Client { agent, base: format!("http://{address}") };
    match follow_a_visitor(&client).and_then(|()| keep_busy(&client, shop)) {
        Err(cause) if matches!(cause.downcast_ref(), Some(ureq::Error::Io(_))) => Ok(()),
        outcome => outcome,
    }
}

fn follow_a_visitor(client: &Client) -> anyhow::Result<()> {
    let mut out = stdout();
    writeln!(out, "\nA new visitor browses. After each page, a bidder asks for their score:\n")?;
    writeln!(out, "  {:<22} {:>14} {:>11}  segments", "page", "P(order in 7d)", "percentile")?;
    let browsing = ["/".to_owned(), Shop::item_path(1), Shop::item_path(2)];
    for path in browsing.iter().map(String::as_str).chain(FUNNEL) {
        client.view(VISITOR, &format!("{ORIGIN}{path}"))?;
        let answer = client.score(VISITOR)?;
        let number = |field| answer["scores"][0][field].as_f64().unwrap_or(f64::NAN);
        let segments =
            answer["segments"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let (percent, percentile) = (100.0 * number("probability"), number("percentile"));
        let segments = segments.collect::<Vec<_>>().join(" ");
        writeln!(out, "  {path:<22} {percent:>13.1}% {percentile:>11.1}  {segments}")?;
        sleep(STEP_PAUSE);
    }
    let base = &client.base;
    Ok(writeln!(
        out,
        "
Simulated traffic keeps coming. Open the console at {base}/ or try:

  curl '{base}/score?user_id={VISITOR}'
  curl '{base}/users/{VISITOR}'
  curl '{base}/events' -d '{{\"user_id\":\"me\",\"url\":\"{ORIGIN}/basket\"}}'
  curl '{base}/score?user_id=me'
  curl '{base}/metrics'

Press Ctrl-C to stop."
    )?)
}

fn keep_busy(client: &Client, shop: &Shop) -> anyhow::Result<()> {
    let mut bids = (0..LIVE_VISITORS).cycle();
    for visitor in (VISITORS..LIVE_VISITORS).cycle() {
        let user = shop.user_id(visitor);
        for url in shop.events(visitor).iter().filter_map(|event| event.url.as_deref()) {
            client.view(&user, url)?;
            for bid in bids.by_ref().take(BIDS_PER_VIEW) {
                // A stride mixes known, idle and unknown visitors.
                client.score(&shop.user_id(bid * 7_919 % LIVE_VISITORS))?;
            }
            sleep(TRAFFIC_PAUSE);
        }
    }
    Ok(())
}

impl Client {
    fn view(&self, user: &str, url: &str) -> anyhow::Result<()> {
        let event = json!({"user_id": user, "url": url}).to_string();
        self.agent.post(format!("{}/events", self.base)).send(event)?.body_mut().read_to_vec()?;
        Ok(())
    }

    fn score(&self, user: &str) -> anyhow::Result<Value> {
        let mut reply =
            self.agent.get(format!("{}/score", self.base)).query("user_id", user).call()?;
        Ok(serde_json::from_slice(&reply.body_mut().read_to_vec()?)?)
    }
}
