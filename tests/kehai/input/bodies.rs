//! The body of `POST /events`.

use kehai::domain::limits::EVENTS_PER_REQUEST;
use kehai::input::gzip::expand;
use kehai::input::json::{BodyError, read_events};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::show;
use crate::support::{assert_says, gzip};

const A: &str = r#"{"user_id":"a","url":"/1"}"#;
const B: &str = r#"{"user_id":"b","url":"/2"}"#;
const BOTH: [&str; 2] = ["user_id=a url=/1", "user_id=b url=/2"];

/// Each event, or `!` and the reason for rejecting it.
fn outcomes(body: impl AsRef<[u8]>) -> Result<Vec<String>, BodyError> {
    let mut all = Vec::new();
    read_events(body.as_ref(), |event| {
        all.push(event.map_or_else(|rejection| format!("! {rejection}"), show));
    })?;
    Ok(all)
}

#[test]
fn every_layout_gives_the_same_events() {
    let pretty = |text: &str| format!("{:#}", text.parse::<serde_json::Value>().unwrap());
    for body in [
        format!("[{A},{B}]"),
        format!("{A}\n{B}"),
        format!("\u{feff}{A}\r\n\r\n{B}\r\n"),
        format!("{A}{B}"),
        pretty(&format!("[{A},{B}]")),
        format!("{}\n{}\n", pretty(A), pretty(B)),
    ] {
        assert_eq!(outcomes(&body).unwrap(), BOTH, "{body}");
    }
    assert_eq!(outcomes(pretty(A)).unwrap(), BOTH[..1]);
    assert!(outcomes(" [ ] ").unwrap().is_empty());
}

#[test]
fn every_field_is_read_and_others_are_ignored() {
    let body = r#"{"topic":"t","anonymous_id":"n","order_id":7,"id":"e","goal":"g","site":"s",
        "more":{"url":[1,{"a":"}"}]},"event":"x","url":"\/caf\u00e9","timestamp":1798761600.1239,
        "user_\u0069d":123456789012345678901234567890}"#;
    let expected = "user_id=123456789012345678901234567890 timestamp=2027-01-01T00:00:00.123Z \
        url=/café event=x site=s goal=g id=e order_id=7 anonymous_id=n topic=t";
    assert_eq!(outcomes(body).unwrap(), [expected]);
}

#[test]
fn a_bad_event_is_rejected_alone_with_its_field() {
    let deep = format!(r#"{{"more":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    for (bad, reason) in [
        (r#"{"user_id":true}"#, "user_id must be a string or an integer, not a boolean"),
        (r#"{"user_id":1.5}"#, "user_id must be a string or an integer, not a number with"),
        (r#"{"user_id":1e999}"#, "user_id must be"),
        (r#"{"user_id":"\ud800"}"#, "half a surrogate pair"),
        (r#"{"url":["/a"]}"#, "url must be a string, not an array"),
        (r#"{"event":7}"#, "event must be a string, not a number"),
        (r#"{"timestamp":{}}"#, "timestamp must be a string or a number, not an object"),
        (r#"{"timestamp":"2027-01-02 03:04"}"#, "RFC 3339 with a zone"),
        ("null", "must be a JSON object"),
        ("[1]", "must be a JSON object"),
        (r#""text""#, "must be a JSON object"),
        (&deep, "\"more\" nests more than 128 levels"),
    ] {
        for body in [format!("[{A},{bad},{B}]"), format!("{A}\n{bad}\n{B}")] {
            let found = outcomes(body).unwrap();
            assert_eq!([&found[0], &found[2]], BOTH);
            assert_says(&found[1], &["! ", reason]);
        }
    }
}

#[test]
fn a_broken_line_costs_only_itself() {
    for broken in [r#"{"user_id":"x"#, r#"{"user_id":"#, r#"{"a":["#, "oops", r#"{"a":1} x"#, "{"] {
        for at in 0..3 {
            let mut lines = vec![A, B];
            lines.insert(at, broken);
            let mut found = outcomes(lines.join("\n")).unwrap();
            assert_says(&found.remove(at), &["not valid JSON"]);
            assert_eq!(found, BOTH, "{lines:?}");
        }
    }
}

#[test]
fn bytes_that_are_not_utf8_cost_only_their_event() {
    let body = [b"[", A.as_bytes(), b",{\"user_id\":\"\xe9\"},", B.as_bytes(), b"]"].concat();
    let found = outcomes(body).unwrap();
    assert_eq!([&found[0], &found[2]], BOTH);
    assert_says(&found[1], &["user_id", "UTF-8"]);
}

#[test]
fn an_unreadable_body_says_where() {
    let error = |body: &str| outcomes(body).unwrap_err().to_string();
    assert_says(&error(" \n"), &["empty"]);
    assert_says(&error("user_id=a"), &["line 1, column 1"]);
    assert_says(&error(&format!("[\n{A},\n{B}")), &["line 3", "ends early"]);
    assert_says(&error(&format!("[{A},]")), &["comma too many"]);
    assert_says(&error(&format!("[{A} {B}]")), &["not valid JSON"]);
}

#[test]
fn the_limit_on_events_is_exact() {
    let lines = |count: usize| outcomes(format!("{A}\n").repeat(count));
    assert_eq!(lines(EVENTS_PER_REQUEST).unwrap().len(), EVENTS_PER_REQUEST);
    assert!(matches!(lines(EVENTS_PER_REQUEST + 1), Err(BodyError::TooManyEvents)));
}

#[test]
fn gzip_is_expanded_up_to_the_limit() {
    let two_members = [gzip("ab"), gzip("cd")].concat();
    assert_eq!(*expand(&two_members, 4).unwrap(), *b"abcd");
    assert_eq!(*expand(b"abcd", 4).unwrap(), *b"abcd");
    assert!(matches!(expand(&two_members, 3), Err(BodyError::TooLarge { limit: 3 })));
    assert!(matches!(expand(&two_members[..15], 4), Err(BodyError::Gzip(_))));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(2000)
    })]

    #[test]
    fn any_text_survives(id in "(?s).{0,30}") {
        let body = json!([{ "user_id": id }]).to_string();
        prop_assert_eq!(outcomes(body).unwrap(), [format!("user_id={id}")]);
    }

    #[test]
    fn an_array_is_read_exactly_when_it_is_json(at in 1..70_usize, put in r#"[\[\]{}",:\\ 1eé\x01]{0,2}"#) {
        let mut body = r#"[{"user_id":12,"url":"/a\"b","x":[true,{"y":null}]},{"event":"12345678"}]"#.to_owned();
        body.replace_range(at..=at, &put);
        let valid = serde_json::from_str::<Vec<serde::de::IgnoredAny>>(&body);
        let read = outcomes(&body).map(|events| events.len());
        match valid {
            Ok(elements) => prop_assert_eq!(read.ok(), Some(elements.len())),
            // What follows a closed array is taken for another line.
            Err(error) if error.to_string().contains("trailing characters") => {}
            Err(_) => prop_assert!(read.is_err(), "{}", body),
        }
    }
}
