//! The consent rules.

use kehai::input::openrtb::Body;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::{bid, view};
use crate::support::{TestApp, config};

const VENDOR: &str = "openrtb.tcf_vendor_id = 123";
const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

/// Each one's kind, outcome, description and text.
fn reference_strings() -> impl Iterator<Item = [&'static str; 4]> {
    let lines = include_str!("consent-strings.tsv").lines().skip(1);
    lines.map(|line| line.split('\t').collect::<Vec<_>>().try_into().unwrap())
}

fn string(described: &str) -> &'static str {
    reference_strings().find(|[_, _, name, _]| *name == described).unwrap()[3]
}

/// `ok`, or the rule and the cause.
fn outcome_with(settings: &str, mut request: Value) -> String {
    request["id"] = "1".into();
    let (config, text) = (config(settings), request.to_string());
    let body = Body::new(text.as_bytes());
    let refusal = body.request(&config.openrtb).unwrap().user_ids.err();
    refusal.map_or("ok".into(), |it| format!("{} {}", it.rule.name(), it.cause.name()))
}

#[track_caller]
fn expect(request: Value, outcome: &str) {
    assert_eq!(outcome_with(VENDOR, request.clone()), outcome, "{request}");
}

fn under_gdpr(consent: impl Into<Value>) -> Value {
    json!({"regs": {"gdpr": 1}, "user": {"consent": consent.into()}})
}

#[test]
fn strings_from_the_reference_encoders_are_read_in_both_versions() {
    assert_eq!(reference_strings().count(), 98);
    for [kind, outcome, _, text] in reference_strings() {
        let by = |rule| if outcome == "ok" { "ok".into() } else { format!("{rule} {outcome}") };
        if kind == "gpp" {
            expect(json!({"regs": {"gpp": text}}), &by("gpp"));
            expect(json!({"regs": {"ext": {"gpp": text}}}), &by("gpp"));
        } else {
            expect(under_gdpr(text), &by("gdpr"));
            let older = json!({"regs": {"ext": {"gdpr": 1}}, "user": {"ext": {"consent": text}}});
            expect(older, &by("gdpr"));
            expect(json!({"regs": {"gpp": format!("DBABM~{text}"), "gpp_sid": [2]}}), &by("gdpr"));
        }
    }
}

#[test]
fn flags_refuse_when_set_or_unreadable() {
    for (value, cause) in [
        (json!([0, "0", false, null, ""]), None),
        (json!([1, "1", true]), Some("denied")),
        (json!([2, -1, "yes", [1], {}]), Some("unreadable")),
    ] {
        let by = |rule| cause.map_or("ok".into(), |cause| format!("{rule} {cause}"));
        for value in value.as_array().unwrap() {
            expect(json!({"regs": {"coppa": value}}), &by("coppa"));
            expect(json!({"regs": {"ext": {"gpc": value}}}), &by("gpc"));
            expect(json!({"device": {"lmt": value}}), &by("lmt"));
            expect(json!({"regs": {"gdpr": value}}), cause.map_or("ok", |_| "gdpr missing"));
        }
    }
    expect(json!({"regs": {"ext": "{\"gdpr\":1}"}}), "coppa unreadable");
    expect(json!({"device": [{"lmt": 1}]}), "lmt unreadable");
    expect(json!({"regs": {"ext": []}, "device": null}), "ok");
}

#[test]
fn us_privacy_refuses_a_sale_opt_out() {
    for (values, outcome) in [
        (json!(["1YNN", "1---", "1ynn", ""]), "ok"),
        (json!(["1YYN", "1-y-"]), "us_privacy denied"),
        (json!(["2YNN", "1YN", "1YNNN", "1Y?N", "${US_PRIVACY}", 1]), "us_privacy unreadable"),
    ] {
        for value in values.as_array().unwrap() {
            expect(json!({"regs": {"us_privacy": value}}), outcome);
            expect(json!({"regs": {"ext": {"us_privacy": value}}}), outcome);
        }
    }
}

#[test]
fn gpp_sid_names_the_sections_in_force() {
    let gpp = string("usnat usva usut usmt, the last with an opt-out");
    for sid in [json!([7]), json!([-1]), json!("7,9"), json!(["11"]), json!([3, 7])] {
        expect(json!({"regs": {"gpp": gpp, "gpp_sid": sid}}), "ok");
    }
    for sid in [json!([14]), json!("7, 14"), json!([]), json!([7, "x"]), json!([7, {}]), json!(999)]
    {
        expect(json!({"regs": {"gpp": gpp, "gpp_sid": sid}}), "gpp denied");
    }
}

#[test]
fn a_section_that_is_in_force_but_absent_refuses() {
    let gpp = string("usnat usva usut usmt, the last with an opt-out");
    for sid in [json!([8]), json!([7, 8]), json!([6])] {
        expect(json!({"regs": {"gpp": gpp, "gpp_sid": sid}}), "gpp missing");
        expect(json!({"regs": {"gpp_sid": sid}}), "gpp missing");
    }
    expect(json!({"regs": {"gpp_sid": [2]}}), "gdpr missing");
    expect(json!({"regs": {"gpp_sid": [6], "us_privacy": "1YNN"}}), "ok");
    expect(json!({"regs": {"gpp_sid": [-1], "gpp": ""}}), "ok");
}

#[test]
fn gpp_that_cannot_be_read_refuses() {
    let (no_section, extra_section, short) = ("DBABLA", "DBABTA~1YNN~1YYN", "DBABLA~CV");
    let (later_version, unassigned_section) = ("DBABLA~DVVqVVVVVQBA", "DBABKYA~BVWh");
    for gpp in ["x", no_section, extra_section, short, later_version, unassigned_section] {
        expect(json!({"regs": {"gpp": gpp}}), "gpp unreadable");
    }
    // Maryland's section with the header that its specification describes.
    expect(json!({"regs": {"gpp": "DBABEYA~YBABY.BVWk.QA"}}), "ok");
    expect(json!({"regs": {"gpp": "DBABEYA~YBABY.BVVk.QA"}}), "gpp denied");
}

#[test]
fn an_unknown_gdpr_follows_the_country() {
    let from = |country: &str| json!({"device": {"geo": {"country": country}}});
    for country in ["DEU", "GBR", "NOR", "fra", "IE", "REU"] {
        expect(from(country), "gdpr missing");
    }
    for country in ["USA", "JPN", "CHE", ""] {
        expect(from(country), "ok");
    }
    expect(json!({"device": {"geo": {"country": "DEU"}}, "regs": {"gdpr": 0}}), "ok");
    expect(json!({"user": {"geo": {"country": "DEU"}}}), "gdpr missing");
    expect(json!({"user": {"consent": string("without purpose 3")}}), "gdpr denied");
    let only_in_gpp = format!("DBABMA~{}", string("without purpose 3"));
    expect(json!({"regs": {"gpp": only_in_gpp}}), "gdpr denied");
}

#[test]
fn the_stricter_of_two_signals_holds() {
    let (yes, no) = (string("the vendor alone"), string("between ranges"));
    for (a, b) in [(0, 1), (1, 0)] {
        expect(json!({"regs": {"gdpr": a, "ext": {"gdpr": b}}}), "gdpr missing");
        let [a, b] = [a, b].map(|index| [("1YNN", yes), ("1YYN", no)][index]);
        expect(
            json!({"regs": {"us_privacy": a.0, "ext": {"us_privacy": b.0}}}),
            "us_privacy denied",
        );
        let user = json!({"consent": a.1, "ext": {"consent": b.1}});
        expect(json!({"regs": {"gdpr": 1}, "user": user}), "gdpr denied");
    }
}

#[test]
fn a_tc_string_grants_nothing_when_cut_short_or_with_no_vendor_id() {
    let core = string("the publisher forbids purpose 4").split('.').next().unwrap();
    for end in 1..core.len() - 1 {
        expect(under_gdpr(&core[..end]), "gdpr unreadable");
    }
    let whole = string("the vendor alone");
    expect(under_gdpr(whole.replacen('C', "B", 1)), "gdpr unreadable");
    expect(under_gdpr(whole.replacen('T', "é", 1)), "gdpr unreadable");
    assert_eq!(outcome_with("", under_gdpr(whole)), "gdpr no_vendor_id");
}

#[test]
fn a_rule_can_be_skipped_alone() {
    let settings = r#"openrtb.skip_rules = ["gdpr", "lmt"]"#;
    assert_eq!(outcome_with(settings, json!({"regs": {"gdpr": 1}, "device": {"lmt": 1}})), "ok");
    assert_eq!(outcome_with(settings, json!({"regs": {"coppa": 1}})), "coppa denied");
}

#[test]
fn ranges_are_never_expanded() {
    let every_vendor =
        format!("{:012b}{}", 4095, format!("1{:016b}{:016b}", 1, 65535).repeat(4095));
    let restrictions = format!("{:06b}00{every_vendor}", 2).repeat(20);
    let vendors = format!("{:016b}1{every_vendor}", 65535).repeat(2);
    let bits = format!("{:06b}{}{vendors}{:012b}{restrictions}00000", 2, "1".repeat(207), 20);
    let digit = |bits: &[u8]| bits.iter().fold(0, |sum, bit| sum * 2 + usize::from(bit - b'0'));
    let digits = bits.as_bytes().chunks_exact(6).map(|bits| char::from(ALPHABET[digit(bits)]));
    assert_eq!(outcome_with(VENDOR, under_gdpr(digits.collect::<String>())), "ok");
}

#[test]
fn damaged_strings_are_answered_without_a_panic() {
    let (mut random, config) = (ChaCha8Rng::seed_from_u64(5), config(VENDOR));
    let (strings, mut refused) = (reference_strings().collect::<Vec<_>>(), 0);
    let characters = [ALPHABET, b"~.=~."].concat();
    for _ in 0..20_000 {
        let [kind, _, _, text] = *strings.choose(&mut random).unwrap();
        let mut text = text.as_bytes().to_vec();
        for _ in 0..random.random_range(1..5) {
            let at = random.random_range(0..text.len());
            text[at] = *characters.choose(&mut random).unwrap();
        }
        let text = String::from_utf8(text).unwrap();
        let mut request =
            if kind == "gpp" { json!({"regs": {"gpp": text}}) } else { under_gdpr(text) };
        request["id"] = "1".into();
        let request = request.to_string();
        let body = Body::new(request.as_bytes());
        refused += usize::from(body.request(&config.openrtb).unwrap().user_ids.is_err());
    }
    assert!((10_000..20_000).contains(&refused), "{refused}");
}

#[test]
fn without_consent_nobody_is_looked_up() {
    let app = TestApp::new("sites.shop.segments.seen.min_views = 1");
    app.push([view("u1", "/")]);
    let answer = bid(&app, json!({"user": {"buyeruid": "u1"}, "regs": {"coppa": 1}}));
    let expected = json!({
        "id": "r1", "status": "no_consent", "refusal": {"rule": "coppa", "cause": "denied"},
        "user": {"data": []}, "scores": [],
    });
    assert_eq!(answer, expected);
    let refusals = r#"kehai_openrtb_refusals_total{cause="denied",rule="coppa"}"#;
    assert_eq!(app.metric(refusals), Some(1.0));
    assert!(!app.get("/metrics").text.contains("kehai_openrtb_lookups_total"));
}
