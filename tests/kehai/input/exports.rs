//! GA4's export, Segment's, and access logs.

use serde_json::{Value, json};

use super::{assert_refused, events, read};
use crate::support::assert_says;

const BROWSER: &str = "Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0";

fn ga4(name: &str, more: Value) -> Value {
    let mut row = json!({
        "event_timestamp": "1798761600123999",
        "event_name": name,
        "event_params": [
            { "key": "page_referrer", "value": { "string_value": "https://else.example/" } },
            { "value": { "int_value": null, "string_value": "/a" }, "key": "page_location" },
        ],
        "user_id": null,
        "user_pseudo_id": "12.34",
        "ecommerce": null,
    });
    row.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    row
}

#[test]
fn ga4_rows_become_views_orders_and_links() {
    let rows = [
        ga4("page_view", json!({})),
        ga4("scroll", json!({})),
        ga4("user_engagement", json!({})),
        ga4("page_view", json!({ "user_pseudo_id": null })),
        ga4("purchase", json!({ "user_id": "u", "ecommerce": { "transaction_id": "T1" } })),
        ga4(
            "purchase",
            json!({
                "event_timestamp": 1_798_761_600_123_000_u64,
                "ecommerce": { "transaction_id": "(not set)" },
            }),
        ),
    ];
    let when = "timestamp=2027-01-01T00:00:00.123Z url=/a";
    let expected = [
        format!("{when} event=page_view anonymous_id=12.34"),
        format!("user_id=u {when} event=purchase order_id=T1 anonymous_id=12.34"),
        format!("{when} event=purchase anonymous_id=12.34"),
    ];
    for file in [format!("{:#}", json!(rows)), rows.map(|row| row.to_string()).join("\n")] {
        let (found, summary) = read(file, "").unwrap();
        assert_eq!(found, expected);
        assert_says(&summary.remarks()[0], &["2 rows skipped", "heartbeat"]);
        assert_says(&summary.remarks()[1], &["1 row skipped", "consent"]);
    }
}

#[test]
fn segment_files_keep_their_times() {
    let page = json!({
        "type": "page", "anonymousId": "a", "properties": { "url": "/a" },
        "timestamp": "2027-01-01T00:00:00Z", "sentAt": "2020-01-01T00:00:00Z",
    });
    let alias = json!({
        "type": "alias", "userId": "u", "previousId": "a", "receivedAt": "2027-01-02T00:00:00Z",
    });
    let expected = [
        "timestamp=2027-01-01T00:00:00.000Z url=/a anonymous_id=a",
        "user_id=u timestamp=2027-01-02T00:00:00.000Z event=link anonymous_id=a",
    ];
    let both = json!([page, alias]);
    for file in [format!("{page}\n{alias}"), both.to_string(), json!({ "batch": both }).to_string()]
    {
        assert_eq!(events(file, ""), expected);
    }
}

fn access(address: &str, request: &str, status: u16, agent: &str) -> String {
    let time = "01/Jan/2027:09:00:00 +0900";
    format!("{address} - - [{time}] \"{request} HTTP/1.1\" {status} 5 \"-\" \"{agent}\"")
}

#[test]
fn only_peoples_page_views_are_taken_from_an_access_log() {
    let lines = [
        access("192.0.2.1", "GET /a?x=b.png", 200, BROWSER),
        access("192.0.2.1", r"GET /caf\xC3\xA9", 304, BROWSER),
        access("192.0.2.2", "GET /a", 200, BROWSER),
        access("192.0.2.1", "GET /a", 200, r#"Android; CUBOT \"X30\""#),
        access("192.0.2.1", "GET /app.JS?v=2", 200, BROWSER),
        access("192.0.2.1", "GET /gone", 404, BROWSER),
        access("192.0.2.1", "GET /moved", 301, BROWSER),
        access("192.0.2.1", "POST /a", 200, BROWSER),
        access("192.0.2.1", "GET /a", 200, "Mozilla/5.0 (compatible; Googlebot/2.1)"),
    ];
    let (found, summary) = read(lines.join("\r\n"), "").unwrap();
    let (users, rest): (Vec<_>, Vec<_>) = found.iter().map(|e| e.split_once(' ').unwrap()).unzip();
    assert_eq!(rest[1], "timestamp=2027-01-01T00:00:00.000Z url=/caf%C3%A9");
    assert_eq!(
        users.iter().map(|user| *user == users[0]).collect::<Vec<_>>(),
        [true, true, false, false]
    );
    assert!(!found.concat().contains("192.0.2"));
    assert_eq!(summary.unused.iter().map(|tally| tally.rows).collect::<Vec<_>>(), [1, 2, 1, 1]);
    assert_eq!(summary.skipped(), 5);
    assert_refused(format!("{}\noops\n", lines[0]), "", &["line 2", "combined log format"]);
}

#[test]
fn a_named_cookie_is_the_user() {
    let line = access("shop.example:443 2001:db8::1", "GET /a", 200, BROWSER);
    let expected = ["user_id=v1 timestamp=2027-01-01T00:00:00.000Z url=https://shop.example/a"];
    let jar = format!("{line} \"-\" \"xuid=no; uid=v1\"\n{line} \"-\" \"-\"\n");
    assert_eq!(events(&jar, "--cookie uid"), expected);
    assert_eq!(events(format!("{line} 0.003 v1\n"), "--cookie 2"), expected);
    assert_refused(jar, "--cookie sid", &["2 rows skipped", "--cookie"]);
}
