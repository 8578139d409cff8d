//! Segment messages as events.

use kehai::domain::limits::EVENTS_PER_REQUEST;
use kehai::domain::time::{HOUR, SECOND, format_time};
use kehai::input::json::BodyError;
use kehai::input::segment::Body;
use serde_json::{Value, json};

use super::show;
use crate::support::{NOW, assert_says};

/// Each event of a body that arrives now, or `!` and why it is left out.
fn outcomes(body: &Value) -> Vec<String> {
    let text = body.to_string();
    let body = Body::new(text.as_bytes());
    let batch = body.batch().unwrap();
    let outcome = |event: Result<_, kehai::domain::event::Rejection>| match event {
        Ok(event) => show(&event),
        Err(rejection) => format!("! {}: {rejection}", rejection.reason.label()),
    };
    batch.events(None, Some(NOW)).map(outcome).collect()
}

#[test]
fn each_type_becomes_its_event() {
    let order = json!({ "order_id": 7, "url": ["odd"], "products": [{ "url": "/no" }] });
    let own = json!({ "kehai": { "site": "shop", "goal": "bags" } });
    for (message, expected) in [
        (
            json!({ "type": "page", "userId": null, "anonymousId": "a", "messageId": "m",
                "properties": { "url": "/1", "path": "/3" }, "context": { "page": { "url": "/2" } } }),
            "url=/1 id=m anonymous_id=a",
        ),
        (
            json!({ "type": "page", "userId": 42,
                "properties": { "path": "/3" }, "context": { "page": { "url": "/2" } } }),
            "user_id=42 url=/2",
        ),
        (json!({ "type": "page", "properties": { "path": "/3" }, "context": null }), "url=/3"),
        (json!({ "type": "screen", "name": "Sale #1" }), "url=/screen/Sale %231"),
        (
            json!({ "type": "track", "event": "Order Completed", "properties": order, "context": own }),
            "event=Order Completed site=shop goal=bags order_id=7",
        ),
        (
            json!({ "type": "identify", "userId": "u", "anonymousId": "a" }),
            "user_id=u event=link anonymous_id=a",
        ),
        (
            json!({ "type": "alias", "userId": "u", "previousId": "p", "anonymousId": "a" }),
            "user_id=u event=link anonymous_id=p",
        ),
    ] {
        assert_eq!(outcomes(&message), [expected]);
        assert_eq!(outcomes(&json!([message])), [expected]);
        assert_eq!(outcomes(&json!({ "batch": [message], "timestamp": "ignored" })), [expected]);
    }
}

#[test]
fn a_message_of_no_use_is_left_out_alone() {
    for (message, expected) in [
        (json!({ "type": "identify", "userId": "null", "anonymousId": "a" }), "not_an_event"),
        (json!({ "type": "group", "userId": "u" }), "not_an_event"),
        (json!({ "type": "track", "userId": "u" }), "event is missing"),
        (json!({ "type": "page", "userId": {} }), "userId must be"),
        (json!({ "type": "page", "timestamp": "soon" }), "bad_timestamp"),
        (json!({ "type": "page", "context": { "userAgent": "BingBot/2.0" } }), "crawler"),
        (json!({ "type": "delete" }), "type is \"delete\""),
        (json!(7), "must be a JSON object"),
    ] {
        let found = outcomes(&json!({ "batch": [message, { "type": "page", "userId": "u" }] }));
        assert_says(&found[0], &["! ", expected]);
        assert_eq!(found[1], "user_id=u");
    }
}

#[test]
fn a_batchs_context_applies_to_messages_without_their_own() {
    let own = json!({ "type": "page", "context": { "userAgent": "Firefox" } });
    let context = json!({ "userAgent": "Googlebot", "page": { "url": "/shared" } });
    let found = outcomes(&json!({ "batch": [own, { "type": "page" }], "context": context }));
    assert_eq!(found[0], "url=/shared");
    assert_says(&found[1], &["crawler"]);
}

#[test]
fn a_wrong_clock_is_corrected_once() {
    // The sender's clock is three hours ahead, and the event was an hour before it sent.
    let (stamped, sent) = (format_time(NOW + 2 * HOUR), format_time(NOW + 3 * HOUR));
    let (as_given, corrected) = (Some(NOW + 2 * HOUR), Some(NOW - HOUR));
    for (mut message, sent_at, expected) in [
        (json!({ "timestamp": stamped }), json!(sent), corrected),
        (json!({ "originalTimestamp": stamped }), json!(sent), corrected),
        (json!({ "timestamp": stamped, "sentAt": sent }), json!(null), corrected),
        (json!({ "timestamp": stamped, "originalTimestamp": sent }), json!(sent), as_given),
        (json!({ "timestamp": stamped, "receivedAt": sent }), json!(sent), as_given),
        (json!({ "timestamp": stamped }), json!(format_time(NOW - 2 * SECOND)), as_given),
        (json!({ "timestamp": stamped }), json!(null), as_given),
        (json!({ "timestamp": stamped }), json!("junk"), as_given),
        (json!({}), json!(sent), None),
    ] {
        message["type"] = json!("page");
        let expected = expected.map(|time| format!("timestamp={}", format_time(time)));
        let found = outcomes(&json!({ "batch": [message], "sentAt": sent_at }));
        assert_eq!(found, [expected.unwrap_or_default()], "{message}");
    }
}

#[test]
fn an_unreadable_body_is_refused_whole() {
    let error = |text: &str| Body::new(text.as_bytes()).batch().err().unwrap();
    for (text, cause) in [
        ("", "empty"),
        ("7", "object"),
        (r#"{"batch":{}}"#, "array"),
        (r#"{"batch":["#, "ends early"),
    ] {
        assert_says(&error(text).to_string(), &[cause]);
    }
    let many = json!({ "batch": vec![json!({}); EVENTS_PER_REQUEST + 1] });
    assert!(matches!(error(&many.to_string()), BodyError::TooManyEvents));
}
